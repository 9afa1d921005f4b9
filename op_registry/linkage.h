// What a shared library's file says about the libraries that it was linked with.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opvet {

struct Linkage {
  std::vector<std::filesystem::path> search_path;  ///< RPATH and RUNPATH, with `$ORIGIN` filled in.
  bool uses_torch_classes = false;                 ///< As opposed to libtorch's stable C interface alone.
  bool truncated = false;                          ///< Loading it would kill the process.
  std::vector<std::string> needed;                 ///< The libraries, by name.
};

/// Empty if the file is not a 64-bit ELF file.
Linkage read_linkage(const std::filesystem::path& library);

}  // namespace opvet
