#include "runner/logbook.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "model/call_codec.h"
#include "model/error.h"

namespace opvet {
namespace {

template <class T, std::size_t N>
struct Bounded {
  std::size_t size;
  std::array<T, N> items;

  void assign(std::string_view from) { size = from.copy(items.data(), N); }
  /// A crashing worker may have scribbled over `size`.
  std::span<const T> view() const { return std::span(items).first(std::min(size, N)); }
  std::string text() const { return {view().begin(), view().end()}; }
};

}  // namespace

struct Logbook::Pages {
  std::atomic<Clock::rep> started;
  std::atomic<bool> running;
  std::int64_t elements;
  Bounded<char, 64> check;
  Bounded<char, 512> last_words;
  Bounded<std::uintptr_t, 128> frames;
  Bounded<char, 256> script_function;
  Bounded<char, 4096> script_file;
  int script_line;
  Bounded<char, std::size_t{1} << 26> call;  ///< Only the pages that are touched take memory.
};

Logbook::Logbook()
    : pages_(static_cast<Pages*>(mmap(nullptr, sizeof(Pages), PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (pages_ == MAP_FAILED) throw InputError("cannot map the memory that workers share");
}

Logbook::~Logbook() { munmap(pages_, sizeof(Pages)); }

void Logbook::clear() {
  pages_->last_words.size = pages_->frames.size = pages_->call.size = 0;
  pages_->script_function.size = pages_->script_file.size = 0;
  pages_->script_line = 0;
  set_elements(0);
  start_check({});
  set_running(false);
}

void Logbook::start_check(std::string_view check) { pages_->check.assign(check); }

void Logbook::set_running(bool running) {
  pages_->started = Clock::now().time_since_epoch().count();
  pages_->running = running;
}

void Logbook::set_call(const Call& call) {
  thread_local std::string bytes;
  bytes.clear();
  encode(call, bytes);
  pages_->call.assign(bytes.size() <= pages_->call.items.size() ? bytes : std::string_view());
}

void Logbook::set_elements(std::int64_t elements) { pages_->elements = elements; }

void Logbook::note_frames() {
  if (pages_->frames.size == 0) pages_->frames.size = capture_frames(pages_->frames.items);
}

void Logbook::forget_frames() { pages_->frames.size = 0; }

void Logbook::note_script(const Location& script) {
  pages_->script_function.assign(script.function);
  pages_->script_file.assign(script.file);
  pages_->script_line = script.line;
}

void Logbook::note_last_words(std::string_view words) { pages_->last_words.assign(words); }

Clock::time_point Logbook::started() const { return Clock::time_point(Clock::duration(pages_->started)); }
bool Logbook::is_running() const { return pages_->running; }
std::int64_t Logbook::elements() const { return pages_->elements; }
std::string Logbook::check() const { return pages_->check.text(); }
std::string Logbook::last_words() const { return pages_->last_words.text(); }
Backtrace Logbook::backtrace() const {
  return {{pages_->frames.view().begin(), pages_->frames.view().end()},
          {pages_->script_function.text(), pages_->script_file.text(), pages_->script_line}};
}

std::optional<Call> Logbook::call() const {
  const std::string copy = pages_->call.text();
  std::string_view bytes = copy;
  try {
    return decode_call(bytes);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace opvet
