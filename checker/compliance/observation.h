#pragma once

#include "checker/compliance/experiment.h"
#include "checker/core/compare.h"

namespace opvet {

/// What one choice showed.
struct Observation {
  std::vector<Violation> violations;
  std::vector<Mismatch> mismatches;
  bool mismatches_are_slight = false;  ///< They could be rounding, or an overflow.
  std::optional<Raised> raised;
  std::string_view escaped;  ///< The kind of result that could not be wrapped.
  bool went_on_after_escape = false;
};

enum class Detail : std::uint8_t {
  Fast,
  Traced,  ///< With the calls that lead to each violation, and where an exception came from.
  Frozen,  ///< Also making a change of metadata throw.
};

Observation observe(const Trial& trial, const Experiment& experiment, const Choice& choice, Detail detail);

}  // namespace opvet
