#include "reports/printable.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <optional>

namespace opvet {
namespace {

struct Character {
  std::uint32_t code;
  std::size_t size;
};

std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return Character{lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return std::nullopt;
  std::uint32_t code = lead & (0x7fU >> size);
  for (const char c : text.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xc0U) != 0x80) return std::nullopt;
    code = (code << 6) | (byte & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return std::nullopt;
  return Character{code, size};
}

bool needs_escape(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto character = first_character(text);
    if (!character) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (character->code == '\n') {
      out += "\\n";
    } else if (character->code == '\t') {
      out += "\\t";
    } else if (needs_escape(character->code)) {
      out += fmt::format("\\u{:04x}", character->code);
    } else {
      out += text.substr(0, character->size);
    }
    text.remove_prefix(character ? character->size : 1);
  }
  return out;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace opvet
