#include "op_registry/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "model/error.h"

namespace opvet {

void load_library(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    throw InputError(fmt::format("cannot load {}: no such file", path));
  if (dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw InputError(fmt::format("cannot load {}: {}", path, dlerror()));
  }
}

}  // namespace opvet
