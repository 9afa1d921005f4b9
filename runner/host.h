#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <vector>

namespace opvet {

/// The process that opvet runs in: the native program, or Python.
struct Host {
  std::string name = "native";
  /// An interpreter has to be told of a fork.
  std::function<pid_t()> fork = ::fork;
  /// Imports a Python module, or throws InputError. It returns the operators that PyTorch's own modules
  /// defined meanwhile. Empty in the native program.
  std::function<std::vector<std::string>(const std::string& module)> import_module;
  /// Such as `3.12`. Empty in the native program.
  std::string python_version;
};

}  // namespace opvet
