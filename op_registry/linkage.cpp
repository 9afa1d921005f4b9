#include "op_registry/linkage.h"

#include <algorithm>
#include <sstream>

#include "subclass_wrapper/elf_file.h"

namespace opvet {
namespace {

void add_folders(std::string_view list, const std::filesystem::path& origin, Linkage& linkage) {
  std::istringstream folders{std::string(list)};
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const std::string_view variable : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(variable)) folder.replace(0, variable.size(), origin.string());
    }
    linkage.search_path.push_back(std::filesystem::path(folder).lexically_normal());
  }
}

}  // namespace

Linkage read_linkage(const std::filesystem::path& library) {
  Linkage linkage;
  const ElfFile file(library);
  linkage.truncated = std::ranges::any_of(file.segments(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && !file.holds(segment.p_offset, segment.p_filesz);
  });
  for (const Elf64_Shdr& section : file.sections()) {
    if (section.sh_type != SHT_DYNAMIC) continue;
    const std::string_view strings = file.strings(section);
    linkage.uses_torch_classes = strings.find("_ZN5torch7Library") != std::string_view::npos;
    for (const Elf64_Dyn& entry : file.entries<Elf64_Dyn>(section)) {
      if (entry.d_tag == DT_NEEDED)
        linkage.needed.emplace_back(ElfFile::string_at(strings, entry.d_un.d_val));
      if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
        add_folders(ElfFile::string_at(strings, entry.d_un.d_val), library.parent_path(), linkage);
    }
  }
  return linkage;
}

}  // namespace opvet
