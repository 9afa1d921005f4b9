#include "model/invented.h"

#include <algorithm>
#include <array>

namespace opvet {
namespace {

/// In the order of the bits.
constexpr auto kNames = std::to_array<std::string_view>(
    {"form", "requires-grad", "layout", "dtype", "mixed-dtypes", "default-dtype", "autocast", "values",
     "neg-bit", "zero-dim", "empty", "dtype-kind", "rare-dtype", "extreme-values", "size", "special-values",
     "guessed-size", "overlap", "reduced"});

constexpr Invented bit(std::size_t place) { return static_cast<Invented>(1U << place); }

static_assert(bit(kNames.size() - 1) == Invented::Reduced);

}  // namespace

std::vector<std::string_view> names_of(Invented invented) {
  std::vector<std::string_view> names;
  for (std::size_t place = 0; place < kNames.size(); ++place) {
    if (has_any(invented, bit(place))) names.push_back(kNames.at(place));
  }
  return names;
}

std::optional<Invented> parse_invented(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return bit(static_cast<std::size_t>(found - kNames.begin()));
}

}  // namespace opvet
