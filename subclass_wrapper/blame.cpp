#include "subclass_wrapper/blame.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <mutex>

#include "model/symbols.h"
#include "subclass_wrapper/debug_info.h"
#include "subclass_wrapper/symbol_table.h"

namespace opvet {
namespace {

enum class Owner : std::uint8_t { Author, Torch, Interpreter, Other };

std::mutex symbols_mutex;

struct Frame {
  Owner owner = Owner::Other;
  std::string module;
  std::uintptr_t offset = 0;
};

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

Owner owner_of(const std::string& module) {
  const std::string name = std::filesystem::path(module).filename();
  if (starts_with_any(name, {"libtorch.", "libtorch_cpu.", "libtorch_cuda", "libc10.", "libc10_"}))
    return Owner::Torch;
  // The standard library's extension modules, and NumPy's, only do what a line of Python asked for.
  if (starts_with_any(name, {"python", "libpython"}) || module.find("/lib-dynload/") != std::string::npos ||
      module.find("-packages/numpy/") != std::string::npos)
    return Owner::Interpreter;
  const bool other = starts_with_any(
      name, {"libopvet.",   "_opvet.",      "libtorch_python.", "libc.",    "libc-",     "libm.",
             "libm-",       "libpthread",   "libstdc++.",       "libgcc_s", "ld-linux",  "linux-vdso",
             "libasan.",    "libclang_rt.", "libubsan.",        "libmkl_",  "libsleef.", "libdnnl.",
             "libopenblas", "libomp.",      "libgomp",          "libiomp"});
  return other ? Owner::Other : Owner::Author;
}

/// Not dladdr, which searches a module's symbols one by one.
Frame locate(std::uintptr_t address) {
  Frame frame{Owner::Other, {}, address};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* state) {
        auto& found = *static_cast<Frame*>(state);
        const std::uintptr_t offset = found.offset - module->dlpi_addr;
        const bool inside =
            std::ranges::any_of(std::span(module->dlpi_phdr, module->dlpi_phnum), [&](const auto& segment) {
              return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
            });
        if (!inside) return 0;
        std::error_code ignored;
        found.module = *module->dlpi_name != '\0'
                           ? module->dlpi_name
                           : std::filesystem::read_symlink("/proc/self/exe", ignored).string();
        found.offset = offset;
        found.owner = owner_of(found.module);
        return 1;
      },
      &frame);
  return frame;
}

bool is_library_code(const Location& location) {
  if (location.file.empty()) {
    return starts_with_any(
        location.function,
        {"at::", "c10::", "caffe2::", "torch::", "std::", "__gnu_cxx::", "pybind11::", "opvet::"});
  }
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"/include/ATen/", "/include/c10/", "/include/torch/",
                                              "/include/c++/", "/usr/include/", "/include/pybind11/",
                                              "/include/opvet/", "/lib/gcc/"},
      [&](std::string_view part) { return location.file.find(part) != std::string::npos; });
}

/// What stands at one address of the author's module, inlined calls first.
std::vector<Location> resolve(const Frame& frame) {
  std::vector<Location> locations = source_lines(frame.module, frame.offset);
  for (Location& location : locations) location.function = function_name(location.function);
  if (!locations.empty()) return locations;
  std::map<std::uintptr_t, std::string> names{{frame.offset, {}}};
  look_up_symbols(frame.module, names);
  const std::string& symbol = names[frame.offset];
  if (!symbol.empty()) return {{function_name(symbol)}};
  return {{fmt::format("{}+{:#x}", std::filesystem::path(frame.module).filename().string(), frame.offset)}};
}

/// The caller holds the lock.
const std::vector<Location>& resolved_once(const Frame& frame) {
  static std::map<std::pair<std::string, std::uintptr_t>, std::vector<Location>> known;
  const auto [entry, is_new] = known.try_emplace({frame.module, frame.offset});
  if (is_new) entry->second = resolve(frame);
  return entry->second;
}

/// Whether a function of libtorch's only passes a call along. A VariableType function holds the forward-mode
/// formula, so it counts once the offending call's own frames are behind.
bool is_plumbing(std::string_view function, bool left_offender) {
  if (function.starts_with("torch::autograd::VariableType::")) return !left_offender;
  return function.empty() ||
         starts_with_any(function,
                         {"c10::", "std::", "at::_ops::", "at::Tensor::", "at::TensorBase::", "at::wrapper_",
                          "at::native::item", "at::native::is_nonzero", "at::native::resize_output",
                          "torch::ADInplaceOrView::", "torch::autograd::basicAutograd",
                          "torch::autograd::autogradNotImplemented", "at::native::MathOpFallback"});
}

/// Looking up one address costs as much as looking up many, so a new frame brings its callers along. The
/// caller holds the lock.
const std::string& torch_symbol(const Frame& frame, const std::vector<Frame>& frames) {
  static std::map<std::string, std::map<std::uintptr_t, std::string>> by_module;
  auto& known = by_module[frame.module];
  if (!known.contains(frame.offset)) {
    std::map<std::uintptr_t, std::string> symbols;
    for (const Frame& other : frames) {
      if (other.module == frame.module) symbols.try_emplace(other.offset);
    }
    look_up_symbols(frame.module, symbols);
    known.merge(symbols);
  }
  return known[frame.offset];
}

Location blame_torch(const std::vector<Frame>& frames) {
  bool left_offender = false;
  for (const Frame& frame : frames) {
    if (frame.owner != Owner::Torch) continue;
    const std::string function = function_name(torch_symbol(frame, frames));
    if (!is_plumbing(function, left_offender)) return {function};
    left_offender = left_offender || (function.starts_with("at::_ops::") && function.ends_with("::call"));
  }
  return {};
}

Location search(const Backtrace& backtrace, bool with_torch) {
  std::vector<Frame> frames;
  Location inlined_away;
  for (const std::uintptr_t address : backtrace.frames) {
    const Frame& frame = frames.emplace_back(locate(address));
    if (frame.owner == Owner::Interpreter && !backtrace.script.empty()) return backtrace.script;
    if (frame.owner != Owner::Author) continue;
    for (const Location& location : resolved_once(frame)) {
      if (!is_library_code(location)) return location;
    }
    if (inlined_away.empty()) inlined_away.function = std::filesystem::path(frame.module).filename();
  }
  if (!backtrace.script.empty() || !with_torch) return backtrace.script;
  const Location in_torch = blame_torch(frames);
  return in_torch.empty() ? inlined_away : in_torch;
}

}  // namespace

Location blame(const Backtrace& backtrace) {
  constexpr std::size_t kMostRemembered = 4096;
  static std::map<std::vector<std::uintptr_t>, Location> resolved;
  const std::scoped_lock lock(symbols_mutex);
  if (!backtrace.script.empty()) return search(backtrace, /*with_torch=*/true);
  if (resolved.size() > kMostRemembered) resolved.clear();
  const auto [entry, added] = resolved.try_emplace(backtrace.frames);
  if (added) entry->second = search(backtrace, /*with_torch=*/true);
  return entry->second;
}

Location blame_author(const Backtrace& backtrace) {
  const std::scoped_lock lock(symbols_mutex);
  return search(backtrace, /*with_torch=*/false);
}

bool is_libtorchs(const Location& location) { return location.file.empty() && is_library_code(location); }

}  // namespace opvet
