// The backend under test. This header does not include libtorch.
#pragma once

#include <string>

namespace opvet {

/// Throws InputError unless `name` (`cpu`, `lazy`, `cuda:1`, a loaded backend's) is a device that this process has
/// kernels for. Call it after the libraries are loaded. It starts no thread and runs no operator, so it is safe
/// before a fork; the device is started by the first check that uses it.
void prepare_device(const std::string& name);

}  // namespace opvet
