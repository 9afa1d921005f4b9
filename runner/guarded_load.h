#pragma once

#include <functional>
#include <string>

namespace opvet {

/// Runs `load`, which runs a library's initialisers. If they crash or exit, the process says so and ends with
/// status 2; if they throw, this throws InputError.
void guarded_load(const std::string& library, const std::function<void()>& load);

}  // namespace opvet
