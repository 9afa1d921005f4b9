#pragma once

#include <elf.h>

#include <span>
#include <string>
#include <string_view>

namespace opvet {

/// A mapped 64-bit ELF file. Any other file, and any table that the file is too short for, reads as empty.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  bool holds(std::size_t offset, std::size_t bytes) const {
    return offset <= bytes_.size() && bytes <= bytes_.size() - offset;
  }
  std::span<const Elf64_Phdr> segments() const {
    return table<Elf64_Phdr>(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr));
  }
  std::span<const Elf64_Shdr> sections() const {
    return table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
  }
  template <class T>
  std::span<const T> entries(const Elf64_Shdr& section) const {
    return table<T>(section.sh_offset, section.sh_size);
  }
  /// The string table that the section's entries point into.
  std::string_view strings(const Elf64_Shdr& section) const;
  static std::string_view string_at(std::string_view strings, std::size_t offset);

 private:
  template <class T>
  std::span<const T> table(std::size_t offset, std::size_t bytes) const {
    if (!holds(offset, bytes) || offset % alignof(T) != 0) return {};
    return {reinterpret_cast<const T*>(bytes_.data() + offset), bytes / sizeof(T)};
  }

  std::span<char> bytes_;
  Elf64_Ehdr header_{};
};

}  // namespace opvet
