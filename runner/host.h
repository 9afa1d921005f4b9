#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <string>

namespace opvet {

/// The process that opvet runs in: the native program, or Python.
struct Host {
  std::string name = "native";
  /// An interpreter has to be told of a fork.
  std::function<pid_t()> fork = ::fork;
  /// Imports a Python module, or throws InputError. Empty in the native program.
  std::function<void(const std::string& module)> import_module;
};

}  // namespace opvet
