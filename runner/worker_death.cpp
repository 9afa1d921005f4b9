#include "runner/worker_death.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <new>

#include "runner/fatal_signals.h"
#include "runner/sanitizer.h"

namespace opvet {
namespace {

// Handlers take no arguments, so these are global.
Logbook* worker_logbook = nullptr;
bool in_interpreter = false;
int memory_statistics = -1;
std::int64_t memory_at_start = 0;
std::int64_t memory_allowed = 0;
std::int64_t memory_held = 0;
volatile std::sig_atomic_t first_signal = 0;

void on_signal(int number) {
  if (first_signal == 0) {
    first_signal = number;
    worker_logbook->note_frames();
    if (in_interpreter) {
      // Asking Python for its line is not safe here. If that crashes or hangs, the first signal still counts.
      static_cast<void>(std::signal(SIGALRM, on_signal));
      alarm(1);
      worker_logbook->note_script(Backtrace::capture().script);
    }
  }
  end_by_signal(first_signal);
}

/// The bytes that RLIMIT_DATA counts, and the stack.
std::int64_t memory_in_use() {
  constexpr int kDataField = 5;
  std::array<char, 128> text{};
  if (pread(memory_statistics, text.data(), text.size() - 1, 0) <= 0) return 0;
  const char* at = text.data();
  std::int64_t pages = 0;
  for (int field = 0; field <= kDataField; ++field) at = std::from_chars(at, &text.back(), pages).ptr + 1;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

void log_deaths_in(Logbook& logbook, bool in_python) {
  in_interpreter = in_python;
  worker_logbook = &logbook;
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  catch_fatal_signals(on_signal, [](bool starts) {
    starts ? worker_logbook->note_frames() : worker_logbook->forget_frames();
  });
  on_sanitizer_report([](std::string_view gist) {
    if (gist.ends_with("out-of-memory")) die_if_out_of_memory();
    worker_logbook->note_last_words(gist);
    on_signal(SIGABRT);
  });
  static_cast<void>(std::signal(kTimeoutSignal, on_signal));
  std::set_terminate([] { die("std::terminate was called" + describe_uncaught_exception()); });
  // Registered last, so it runs first, and the parent's own exit handlers never run here.
  on_exit(
      [](int status, void* /*argument*/) {
        worker_logbook->note_frames();
        _exit(status);
      },
      nullptr);
}

void die(std::string_view last_words) {
  worker_logbook->note_last_words(last_words);
  std::abort();
}

void limit_memory(std::int64_t mebibytes) {
  memory_statistics = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  memory_at_start = memory_in_use();
  if (memory_at_start == 0) return;
  memory_at_start += sanitizers_own_memory();
  memory_allowed = mebibytes << 20;
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, static_cast<rlim_t>(memory_at_start + memory_allowed));
  setrlimit(RLIMIT_DATA, &limit);
  std::set_new_handler([] {
    die_if_out_of_memory();
    throw std::bad_alloc();
  });
}

bool memory_is_short() {
  return memory_allowed != 0 && memory_in_use() - memory_at_start > memory_allowed / 4;
}

void note_memory_held(std::int64_t bytes) { memory_held = bytes; }

void die_if_out_of_memory() {
  // Beside each tensor, opvet keeps its values as doubles, which take several times as much.
  const bool is_own = !worker_logbook->is_running() || memory_held > memory_allowed / 16;
  if (memory_allowed == 0 || (!is_own && !memory_is_short())) return;
  fmt::memory_buffer words;  // It is on the stack.
  fmt::format_to(fmt::appender(words), "{} of {} MiB", is_own ? kOutOfOwnMemory : kOutOfMemory,
                 memory_allowed >> 20);
  die({words.data(), words.size()});
}

}  // namespace opvet
