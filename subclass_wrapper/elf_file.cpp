#include "subclass_wrapper/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace opvet {

ElfFile::ElfFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status{};
  const auto size = static_cast<std::size_t>(fstat(descriptor, &status) == 0 ? status.st_size : 0);
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (mapped == MAP_FAILED) return;
  bytes_ = {static_cast<char*>(mapped), size};
  const auto start = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  if (!start.empty() && std::memcmp(start[0].e_ident, ELFMAG, SELFMAG) == 0 &&
      start[0].e_ident[EI_CLASS] == ELFCLASS64)
    header_ = start[0];
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

std::string_view ElfFile::strings(const Elf64_Shdr& section) const {
  if (section.sh_link >= sections().size()) return {};
  const auto text = entries<char>(sections()[section.sh_link]);
  return {text.data(), text.size()};
}

std::string_view ElfFile::string_at(std::string_view strings, std::size_t offset) {
  return offset < strings.size() ? strings.substr(offset, strings.find('\0', offset) - offset) : "";
}

}  // namespace opvet
