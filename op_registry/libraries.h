#pragma once

#include <string>

namespace opvet {

/// Loads an operator library for the life of the process, after libpython if it refers to Python's symbols.
/// Throws InputError that says why it won't load.
void load_library(const std::string& path);

/// The dynamic loader's message, or what it means if the symbol that it misses is libtorch's.
std::string explain_link_error(const std::string& message);

}  // namespace opvet
