#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace opvet {

/// Fills in the mangled name of the function that holds each address, given as an offset into the ELF file's
/// image. One pass over libtorch's 440,000 symbols takes 2 ms, where a general symboliser first spends half a
/// second indexing them.
void look_up_symbols(const std::string& path, std::map<std::uintptr_t, std::string>& names);

}  // namespace opvet
