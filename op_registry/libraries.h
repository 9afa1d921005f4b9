#pragma once

#include <string>

namespace opvet {

/// Loads an operator library for the life of the process. Throws InputError that says why it won't load.
void load_library(const std::string& path);

}  // namespace opvet
