#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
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
  /// Readies Python for the imports and the workers, or throws InputError. Empty in the native program.
  std::function<void(bool triton_interpreter, std::uint64_t seed)> prepare;
  /// The `autograd.Function`s that the imported modules define, and what else the reader should know of them.
  std::function<std::vector<std::string>()> functions = [] { return std::vector<std::string>(); };
  std::function<std::vector<std::string>()> notes = [] { return std::vector<std::string>(); };
};

}  // namespace opvet
