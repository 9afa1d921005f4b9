// The names of C++ functions, as people write them.
#pragma once

#include <string>

namespace opvet {

/// The signature that a linker's symbol stands for, or the symbol itself if it is not mangled.
std::string demangle(const std::string& symbol);

/// `ns::f` from a symbol or a signature, without the return type, template arguments and parameters. A lambda
/// gets the name of the function that it stands in.
std::string function_name(const std::string& symbol);

}  // namespace opvet
