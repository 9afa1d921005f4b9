// Whether two ways of running one logical call agree. They may sum in another order or break a tie another
// way, so a difference counts only where the result doesn't move as much when the input moves by a few ulps.
#pragma once

#include <functional>
#include <string>

#include "checker/core/trial.h"

namespace opvet {

/// Runs a trial and gives what is compared: its outputs, or its gradients. It may throw.
using Observer = std::function<Outputs(const Trial&)>;

struct Likeness {
  enum class Kind : std::uint8_t {
    Same,
    Sensitive,  ///< They differ, but only where the result is ill-conditioned or at a tie.
    Different,
  };

  Kind kind = Kind::Same;
  std::string text;  ///< `output 0 differs in 2 of 4 elements`
};

/// `expected` is what `observe` gives for `reference`. Its sensitivity is measured in the slot, or, if that
/// is an `out` or absent, in the first floating input.
Likeness likeness(const Outputs& actual, const Outputs& expected, const Trial& reference,
                  const Observer& observe, std::optional<std::size_t> slot);

/// The same tensor with its values moved off round numbers. Equal values stay equal, and zeros stay zero.
TensorValue off_round_numbers(TensorValue tensor);

}  // namespace opvet
