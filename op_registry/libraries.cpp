#include "op_registry/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "model/error.h"
#include "model/symbols.h"
#include "model/text.h"
#include "op_registry/linkage.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibpythonVariable = "OPVET_LIBPYTHON";
constexpr int kOldestPython = 9;
constexpr int kNewestPython = 20;

/// The loader's message if it fails. A failure to link comes before any initialiser, so it can be tried
/// again.
std::optional<std::string> try_load(const fs::path& path, int scope) {
  if (dlopen(path.c_str(), RTLD_NOW | scope) != nullptr) return std::nullopt;
  return dlerror();
}

std::string missing_symbol(const std::string& message) {
  constexpr std::string_view kLead = "undefined symbol: ";
  const std::size_t lead = message.find(kLead);
  if (lead == std::string::npos) return {};
  const std::size_t start = lead + kLead.size();
  return message.substr(start, message.find_first_of(", ", start) - start);
}

bool misses_python(const std::string& message) {
  const std::string symbol = missing_symbol(message);
  return symbol.starts_with("Py") || symbol.starts_with("_Py") || message.starts_with("libpython") ||
         message.starts_with("libtorch_python");
}

fs::path libtorch_folder() {
  void* handle = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
  return fs::path(map->l_name).lexically_normal().parent_path();
}

/// What follows `key` on the first line that starts with it.
std::string value_in(const fs::path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return std::string(trim(std::string_view(line).substr(key.size())));
  }
  return {};
}

/// Those of the environments that hold the library and libtorch, then the active one's, then the system's.
std::vector<fs::path> libpython_candidates(const fs::path& library) {
  if (const char* named = std::getenv(kLibpythonVariable)) return {named};
  std::vector<fs::path> prefixes;
  std::vector<std::string> names;
  for (const fs::path& inside : {library, libtorch_folder()}) {
    for (fs::path folder = inside.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
      if (folder.filename().string().starts_with("python3.")) names.push_back(folder.filename());
      prefixes.push_back(folder);
    }
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* prefix = std::getenv(variable)) prefixes.emplace_back(prefix);
  }
  for (int minor = kNewestPython; minor >= kOldestPython; --minor)
    names.push_back(fmt::format("python3.{}", minor));
  std::vector<fs::path> folders;
  for (const fs::path& prefix : prefixes) {
    const fs::path base = value_in(prefix / "pyvenv.cfg", "home =");
    folders.push_back((base.empty() ? prefix : base.parent_path()) / "lib");
  }
  folders.emplace_back();
  std::vector<fs::path> candidates;
  for (const fs::path& folder : folders) {
    for (const std::string& name : names) candidates.push_back(folder / fmt::format("lib{}.so.1.0", name));
  }
  return candidates;
}

/// Python is not started: the library only needs its symbols to exist.
bool load_libpython(const fs::path& library) {
  return dlsym(RTLD_DEFAULT, "Py_Initialize") != nullptr ||
         std::ranges::any_of(libpython_candidates(library),
                             [](const fs::path& path) { return !try_load(path, RTLD_GLOBAL); });
}

std::string_view release_of(std::string_view version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

std::string other_libtorch(const std::string& which) {
  return fmt::format(
      "it was built for {}, but this opvet runs on libtorch {}; rebuild one of them against the other's "
      "libtorch",
      which, torch_version());
}

/// Releases share a soname but not an ABI, so a library for another one may well load, and then corrupt
/// memory.
std::optional<std::string> obstacle_in(const Linkage& linkage) {
  if (linkage.truncated) return "the file is truncated";
  const auto folder = std::ranges::find_if(linkage.search_path, [](const fs::path& candidate) {
    std::error_code ignored;
    return fs::exists(candidate / "libtorch_cpu.so", ignored);
  });
  if (!linkage.uses_torch_classes || folder == linkage.search_path.end()) return std::nullopt;
  std::string version =
      value_in(*folder / "../share/cmake/Torch/TorchConfigVersion.cmake", "set(PACKAGE_VERSION \"");
  version = version.substr(0, version.find('"'));
  if (version.empty() || release_of(version) == release_of(torch_version())) return std::nullopt;
  return other_libtorch(fmt::format("libtorch {} (in {})", version, folder->string()));
}

std::optional<std::string> load(const fs::path& library) {
  std::error_code ignored;
  if (!fs::is_regular_file(library, ignored)) return "no such file";
  if (auto obstacle = obstacle_in(read_linkage(library))) return obstacle;
  std::optional<std::string> failure = try_load(library, RTLD_LOCAL);
  if (failure && misses_python(*failure)) {
    if (!load_libpython(library)) {
      return fmt::format(
          "it needs Python ({}), and no libpython could be loaded; run `python -m opvet` instead, or set {} "
          "to a libpython3.*.so",
          *failure, kLibpythonVariable);
    }
    failure = try_load(library, RTLD_LOCAL);
    // A library that counts on `import torch` has no search path for this one.
    if (failure && failure->starts_with("libtorch_python") &&
        !try_load(libtorch_folder() / "libtorch_python.so", RTLD_GLOBAL))
      failure = try_load(library, RTLD_LOCAL);
    if (failure && misses_python(*failure))
      return fmt::format("it needs another Python ({}); run `python -m opvet` in its own environment",
                         *failure);
  }
  return failure ? std::optional(explain_link_error(*failure)) : std::nullopt;
}

}  // namespace

void load_library(const std::string& path) {
  if (const auto failure = load(fs::absolute(path)))
    throw InputError(fmt::format("cannot load {}: {}", path, *failure));
}

std::string explain_link_error(const std::string& message) {
  const std::string symbol = missing_symbol(message);
  const std::string name = demangle(symbol);
  // The namespace comes first, unless this is a vtable, a typeinfo or a template with a return type.
  const std::string_view head = std::string_view(name).substr(0, name.find_first_of("(<"));
  const bool is_torchs = std::ranges::any_of(
      std::initializer_list<std::string>{"at::", "c10::", "caffe2::", "torch::", "aoti_torch_", "torch_"},
      [&](const std::string& lead) {
        return head.starts_with(lead) || head.find(" " + lead) != std::string_view::npos;
      });
  return is_torchs ? other_libtorch(fmt::format("another libtorch (it needs {})", first_line(name)))
                   : message;
}

}  // namespace opvet
