#include "op_registry/linkage.h"

#include <elf.h>

#include <cstring>
#include <fstream>
#include <sstream>

namespace opvet {
namespace {

class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path) : stream_(path, std::ios::binary | std::ios::ate) {
    size_ = stream_ ? static_cast<std::uint64_t>(stream_.tellg()) : 0;
  }

  bool holds(std::uint64_t offset, std::uint64_t bytes) const {
    return offset <= size_ && bytes <= size_ - offset;
  }

  /// Empty if the range isn't within the file.
  template <class T>
  std::vector<T> read(std::uint64_t offset, std::uint64_t bytes) {
    std::vector<T> items(holds(offset, bytes) ? bytes / sizeof(T) : 0);
    if (items.empty()) return items;
    stream_.seekg(static_cast<std::streamoff>(offset));
    stream_.read(reinterpret_cast<char*>(items.data()),
                 static_cast<std::streamsize>(items.size() * sizeof(T)));
    return items;
  }

 private:
  std::ifstream stream_;
  std::uint64_t size_ = 0;
};

void add_folders(const char* list, const std::filesystem::path& origin, Linkage& linkage) {
  std::istringstream folders(list);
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
  ElfFile file(library);
  const auto start = file.read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  if (start.empty()) return linkage;
  const Elf64_Ehdr& header = start.front();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    return linkage;
  for (const Elf64_Phdr& segment : file.read<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
    linkage.truncated =
        linkage.truncated || (segment.p_type == PT_LOAD && !file.holds(segment.p_offset, segment.p_filesz));
  const auto sections = file.read<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNAMIC || section.sh_link >= sections.size()) continue;
    const auto bytes =
        file.read<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    const std::string strings(bytes.begin(), bytes.end());
    linkage.uses_torch_classes = strings.find("_ZN5torch7Library") != std::string::npos;
    for (const Elf64_Dyn& entry : file.read<Elf64_Dyn>(section.sh_offset, section.sh_size)) {
      if ((entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) && entry.d_un.d_val < strings.size())
        add_folders(&strings[entry.d_un.d_val], library.parent_path(), linkage);
    }
  }
  return linkage;
}

}  // namespace opvet
