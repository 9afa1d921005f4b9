#include "runner/sanitizer.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "model/error.h"
#include "op_registry/linkage.h"

namespace opvet {
namespace {

/// Null without the runtime.
template <class F>
F* runtime_function(const char* name) {
  return reinterpret_cast<F*>(dlsym(RTLD_DEFAULT, name));
}

using Marker = void(const void* memory, std::size_t bytes);
Marker* const kPoison = runtime_function<Marker>("__asan_poison_memory_region");
Marker* const kUnpoison = runtime_function<Marker>("__asan_unpoison_memory_region");

void (*report_handler)(std::string_view) = nullptr;

std::string gist_of_report() {
  std::string_view kind = runtime_function<const char*()>("__asan_get_report_description")();
  const std::size_t bytes = runtime_function<std::size_t()>("__asan_get_report_access_size")();
  const bool writes = runtime_function<int()>("__asan_get_report_access_type")() != 0;
  // That is what it calls an access to the fences that a worker puts around a tensor.
  if (kind == "use-after-poison") kind = "heap-buffer-overflow";
  return fmt::format(
      "AddressSanitizer reports {}{}", kind,
      bytes == 0 ? "" : fmt::format(", in a {} of {} bytes", writes ? "write" : "read", bytes));
}

/// The runtime's file, or its name for the loader to look up. Empty if the library needs none.
std::string runtime_needed_by(const std::string& library) {
  const Linkage linkage = read_linkage(std::filesystem::absolute(library));
  const auto name = std::ranges::find_if(linkage.needed, [](const std::string& needed) {
    return needed.starts_with("libasan.") || needed.starts_with("libclang_rt.asan");
  });
  if (name == linkage.needed.end()) return {};
  for (const std::filesystem::path& folder : linkage.search_path) {
    if (std::error_code ignored; std::filesystem::exists(folder / *name, ignored)) return folder / *name;
  }
  return *name;
}

void prepend(const char* variable, const std::string& first) {
  const char* rest = std::getenv(variable);
  setenv(variable, (rest == nullptr ? first : first + ":" + rest).c_str(), 1);
}

[[noreturn]] void start_again_with(const std::string& runtime) {
  // The runtime wraps `throw`, and so needs libstdc++ from the start, which Python does not link.
  Dl_info standard_library{};
  dladdr(dlsym(RTLD_DEFAULT, "__cxa_throw"), &standard_library);
  prepend("LD_PRELOAD", fmt::format("{}:{}", runtime, standard_library.dli_fname));
  // libtorch and Python free little at exit, and a worker has its own answer to an allocation that fails.
  prepend("ASAN_OPTIONS", "detect_leaks=0:allocator_may_return_null=1");
  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments.data());
  throw InputError(fmt::format("cannot start again with {} preloaded: {}", runtime, std::strerror(errno)));
}

}  // namespace

void preload_sanitizer_for(const std::vector<std::string>& libraries) {
  for (const std::string& library : libraries) {
    const std::string runtime = kPoison == nullptr ? runtime_needed_by(library) : "";
    if (runtime.empty()) continue;
    const char* preloaded = std::getenv("LD_PRELOAD");
    if (preloaded == nullptr || !std::string_view(preloaded).starts_with(runtime)) start_again_with(runtime);
    throw InputError(fmt::format(
        "cannot load {}: it is built with AddressSanitizer, and {} was not found; put its path in LD_PRELOAD",
        library, runtime));
  }
}

void on_sanitizer_report(void (*handler)(std::string_view gist)) {
  report_handler = handler;
  if (auto* set = runtime_function<void(void (*)(const char*))>("__asan_set_error_report_callback"))
    set([](const char* /*report*/) { report_handler(gist_of_report()); });
}

std::int64_t sanitizers_own_memory() { return kPoison == nullptr ? 0 : std::int64_t{1} << 30; }

void forbid_access(const void* memory, std::size_t bytes) {
  if (kPoison != nullptr) kPoison(memory, bytes);
}

void allow_access(const void* memory, std::size_t bytes) {
  if (kUnpoison != nullptr) kUnpoison(memory, bytes);
}

}  // namespace opvet
