#include "subclass_wrapper/symbol_table.h"

#include <c10/util/ScopeExit.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <span>
#include <vector>

namespace opvet {
namespace {

/// Empty if the file is too short for it.
template <class T>
std::span<const T> table_at(std::span<const char> file, std::size_t offset, std::size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

void search(std::span<const char> file, std::map<std::uintptr_t, std::string>& names) {
  const auto header = table_at<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return;
  const auto sections = table_at<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end())
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return;
  const auto text =
      table_at<char>(file, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  // Nearly every symbol is far from all the addresses, and a coarse filter says so without a search.
  constexpr unsigned kBlockBits = 14;
  std::bitset<std::size_t{1} << 15> blocks;
  const auto block = [&](std::uintptr_t address) { return blocks[(address >> kBlockBits) % blocks.size()]; };
  for (const auto& [address, name] : names) block(address) = true;
  for (const Elf64_Sym& symbol : table_at<Elf64_Sym>(file, table->sh_offset, table->sh_size)) {
    if ((symbol.st_size >> kBlockBits) == 0 && !block(symbol.st_value) &&
        !block(symbol.st_value + symbol.st_size))
      continue;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= text.size()) continue;
    for (auto at = names.lower_bound(symbol.st_value);
         at != names.end() && at->first - symbol.st_value < symbol.st_size; ++at) {
      const auto rest = text.subspan(symbol.st_name);
      at->second.assign(rest.begin(), std::ranges::find(rest, '\0'));
    }
  }
}

}  // namespace

void look_up_symbols(const std::string& path, std::map<std::uintptr_t, std::string>& names) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const auto closer = c10::make_scope_exit([&] { close(descriptor); });
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapped == MAP_FAILED) return;
  const auto unmapper = c10::make_scope_exit([&] { munmap(mapped, size); });
  search({static_cast<const char*>(mapped), size}, names);
}

}  // namespace opvet
