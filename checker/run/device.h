// The backend under test. This header does not include libtorch.
#pragma once

#include <string>

namespace opvet {

/// Throws InputError unless `name` (`cpu`, `lazy`, `cuda:1`, a loaded backend's) is a device that this
/// process has kernels for. Call it after the libraries are loaded. It starts no thread and runs no operator,
/// so it is safe before a fork; the device is started by the first check that uses it.
void prepare_device(const std::string& name);

/// Starts the device if need be and puts a tensor on it. Throws InputError if that fails.
void start_device(const std::string& name);

inline bool is_cpu(const std::string& name) { return name == "cpu" || name.starts_with("cpu:"); }

}  // namespace opvet
