#include "subclass_wrapper/symbol_table.h"

#include <algorithm>
#include <bitset>

#include "subclass_wrapper/elf_file.h"

namespace opvet {

void look_up_symbols(const std::string& path, std::map<std::uintptr_t, std::string>& names) {
  const ElfFile file(path);
  const auto sections = file.sections();
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end())
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (table == sections.end()) return;

  // Nearly every symbol is far from all the addresses, and a coarse filter says so without a search.
  constexpr unsigned kBlockBits = 14;
  std::bitset<std::size_t{1} << 15> blocks;
  const auto block = [&](std::uintptr_t address) { return blocks[(address >> kBlockBits) % blocks.size()]; };
  for (const auto& [address, name] : names) block(address) = true;

  for (const Elf64_Sym& symbol : file.entries<Elf64_Sym>(*table)) {
    if ((symbol.st_size >> kBlockBits) == 0 && !block(symbol.st_value) &&
        !block(symbol.st_value + symbol.st_size))
      continue;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    for (auto at = names.lower_bound(symbol.st_value);
         at != names.end() && at->first - symbol.st_value < symbol.st_size; ++at)
      at->second = ElfFile::string_at(file.strings(*table), symbol.st_name);
  }
}

}  // namespace opvet
