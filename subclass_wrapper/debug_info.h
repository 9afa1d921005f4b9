#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/finding.h"

namespace opvet {

/// The source lines at an offset into the ELF file's image, inlined calls first, with functions as the
/// compiler named them. Empty if neither the file nor the one that its debug link names has DWARF for it. Not
/// thread-safe.
std::vector<Location> source_lines(const std::string& path, std::uintptr_t offset);

}  // namespace opvet
