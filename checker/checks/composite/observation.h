#pragma once

#include "checker/checks/composite/procedure.h"
#include "checker/compare/values.h"

namespace opvet {

/// What one choice showed.
struct Observation {
  std::vector<Violation> violations;
  Outputs results;  ///< Unwrapped. It has as many tensors as the plain run, if it got that far.
  std::vector<Mismatch> mismatches;
  std::optional<Raised> raised;  ///< Unless the results before it already differ.
  std::string_view escaped;      ///< The kind of result that could not be wrapped.
  bool went_on_after_escape = false;
};

enum class Detail : std::uint8_t {
  Fast,
  Traced,  ///< With the calls that lead to each violation.
  Frozen,  ///< Also making a change of metadata throw.
};

Observation observe(Procedure& procedure, const Choice& choice, Detail detail);

}  // namespace opvet
