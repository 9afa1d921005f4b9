#include "subclass_wrapper/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <memory>
#include <ranges>

namespace opvet {
namespace {

namespace fs = std::filesystem;

/// One mapped ELF file. It does without libdwfl, whose search for debug files may ask a server.
class DebugFile {
 public:
  explicit DebugFile(const fs::path& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    elf_cntl(elf_.get(), ELF_C_FDREAD);
    close(descriptor);
  }

  Dwarf* dwarf() const { return dwarf_.get(); }

  const char* debug_link() const {
    GElf_Word checksum = 0;
    return elf_ ? dwelf_elf_gnu_debuglink(elf_.get(), &checksum) : nullptr;
  }

 private:
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

DebugFile debug_file_of(const fs::path& path) {
  DebugFile own(path);
  const char* link = own.dwarf() == nullptr ? own.debug_link() : nullptr;
  if (link == nullptr) return own;
  const fs::path folder = path.parent_path();
  for (const fs::path& place : {folder, folder / ".debug", "/usr/lib/debug" / folder.relative_path()}) {
    if (DebugFile linked(place / link); linked.dwarf() != nullptr) return linked;
  }
  return own;
}

const char* text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

std::string name_of_function(Dwarf_Die& function) {
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = text_of(function, kind)) return name;
  }
  return {};
}

/// Appends the functions that hold the address, outermost first. `dwarf_getscopes` would not look into the
/// namespaces and local classes where Clang's functions and GCC's lambdas stand.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die entry;
  for (int end = dwarf_child(&parent, &entry); end == 0; end = dwarf_siblingof(&entry, &entry)) {
    const int tag = dwarf_tag(&entry);
    const bool is_inlined = tag == DW_TAG_inlined_subroutine;
    const bool holds = (is_inlined || tag == DW_TAG_subprogram) && dwarf_haspc(&entry, address) == 1;
    if (holds) functions.push_back(entry);
    if (((holds || !is_inlined) && find_functions(entry, address, functions)) || holds) return true;
  }
  return false;
}

/// `unit` has the lines, and `entries` the functions. They differ under -gsplit-dwarf.
std::vector<Location> lines_in(Dwarf_Die& unit, Dwarf_Die& entries, Dwarf_Addr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  Dwarf_Files* files = nullptr;
  if (row == nullptr || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  dwarf_lineno(row, &line);

  std::vector<Location> locations;
  const char* folder = text_of(unit, DW_AT_comp_dir);
  const auto add = [&](std::string function) {
    if (file == nullptr || line == 0) return;
    locations.push_back(
        {std::move(function), (fs::path(folder != nullptr ? folder : "") / file).lexically_normal(), line});
  };
  std::vector<Dwarf_Die> functions;
  if (!find_functions(entries, address, functions)) add({});
  for (Dwarf_Die& function : std::views::reverse(functions)) {
    add(name_of_function(function));
    file = dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_of(function, DW_AT_call_line));
  }
  return locations;
}

}  // namespace

std::vector<Location> source_lines(const std::string& path, std::uintptr_t offset) {
  static std::map<std::string, DebugFile> opened;
  if (!opened.contains(path)) opened.emplace(path, debug_file_of(path));
  Dwarf* dwarf = opened.at(path).dwarf();
  Dwarf_CU* cursor = nullptr;
  Dwarf_Die unit;
  // Clang writes no index of addresses, so each unit is asked.
  while (dwarf_get_units(dwarf, cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0) {
    if (dwarf_haspc(&unit, offset) != 1) continue;
    Dwarf_Die split{};
    dwarf_cu_info(cursor, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    return lines_in(unit, split.cu != nullptr ? split : unit, offset);
  }
  return {};
}

}  // namespace opvet
