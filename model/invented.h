// What opvet made up in a call. A call keeps this beside its origin, so that it is graded the same when it is
// replayed from a report, a corpus or a baseline.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace opvet {

/// A set of changes.
enum class Invented : std::uint32_t {
  Nothing = 0,
  Form = 1U << 0U,  ///< It was made from a call of the functional or the forward operator.
  RequiresGrad = 1U << 1U,
  Layout = 1U << 2U,
  Dtype = 1U << 3U,  ///< Another usual dtype of the same kind: float16 for float32, int32 for int64.
  MixedDtypes = 1U << 4U,
  DefaultDtype = 1U << 5U,
  Autocast = 1U << 6U,
  Values = 1U << 7U,
  NegBit = 1U << 8U,
  ZeroDim = 1U << 9U,
  Empty = 1U << 10U,
  DtypeKind = 1U << 11U,  ///< Complex, integer or bool for floating, or the reverse.
  RareDtype = 1U << 12U,  ///< A float8, or an integer narrower than 32 bits or unsigned.
  ExtremeValues = 1U << 13U,
  Size = 1U << 14U,           ///< Sizes around a block's width, or very many elements.
  SpecialValues = 1U << 15U,  ///< Exact zeros, ties, constant rows, repeated indices and the like.
  GuessedSize = 1U << 16U,    ///< Equal sizes grew together, though nothing says which sizes are tied.
  Overlap = 1U << 17U,        ///< A written argument was put in the memory of another.
  Reduced = 1U << 18U,        ///< It is a large call with smaller sizes.
};

constexpr Invented operator|(Invented a, Invented b) {
  return static_cast<Invented>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr Invented operator&(Invented a, Invented b) {
  return static_cast<Invented>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr Invented operator-(Invented a, Invented b) {
  return static_cast<Invented>(static_cast<unsigned>(a) & ~static_cast<unsigned>(b));
}
constexpr Invented& operator|=(Invented& a, Invented b) { return a = a | b; }
constexpr bool has_any(Invented set, Invented wanted) { return (set & wanted) != Invented::Nothing; }

/// The changes that a caller does not make without a thought.
inline constexpr Invented kUnusualChanges = Invented::NegBit | Invented::ZeroDim | Invented::Empty |
                                            Invented::DtypeKind | Invented::RareDtype |
                                            Invented::ExtremeValues;

/// The changes of a far call, which goes to the cheap checks only.
inline constexpr Invented kFarChanges = Invented::Size | Invented::SpecialValues;

/// `layout`, `zero-dim`...
std::vector<std::string_view> names_of(Invented invented);
std::optional<Invented> parse_invented(std::string_view name);

}  // namespace opvet
