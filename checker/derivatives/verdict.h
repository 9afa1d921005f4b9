// Deciding whether the derivatives in one argument are right.
#pragma once

#include <string>

#include "checker/derivatives/partial.h"

namespace opvet {

struct Judgement {
  enum class Kind : std::uint8_t { Unsure, Right, Wrong };

  Kind kind = Kind::Unsure;
  /// Wrong: what is, continuing the operator's name. Unsure: why.
  std::string text;
  std::int64_t runs = 0;  ///< The derivatives compared.
  bool is_finite = true;  ///< False if the wrong formula gave NaN or an infinity.
  bool left_out = false;  ///< The formula gave None.
  bool of_tangent = false;
};

/// Compares each pass's derivative in the slot with finite differences. A formula is wrong only if it
/// disagrees along two random directions with estimates that survive cross-examination.
Judgement judge_derivatives(const Trial& trial, std::size_t slot, const std::vector<Pass>& passes);

}  // namespace opvet
