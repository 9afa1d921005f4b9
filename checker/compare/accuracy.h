// Whether values are right, where `agree` asks whether two ways of running one call give the same.
//
// K is what is judged, G the standard in a higher precision on the very same numbers, and R, if there is one,
// the standard in the call's own dtypes. An element of K may be as far from G as rounding it explains, plus
// three times the distance of R, plus a multiple of what G moves by when the inputs move by about an ulp.
// docs/values.md has the whole bound, and docs/figures.md what it misses and what it blames wrongly.
#pragma once

#include "checker/compare/agree.h"

namespace opvet {

struct Standard {
  /// Where it comes from. The bound is narrowest for a reference.
  enum class Source : std::uint8_t { Reference, Own, Recorded };

  Source source = Source::Reference;
  Observer judged;  ///< Gives K.
  /// Gives G, and for a reference also R. A tensor that it leaves undefined is not compared.
  Observer observe;
  std::optional<Dtype> precision;  ///< That of G, if not the call's own.
};

/// The trial must be accepted. A difference counts only if it shows on fresh draws of the values too, or is
/// gross.
Agreement agree(const Trial& trial, const Standard& standard);

}  // namespace opvet
