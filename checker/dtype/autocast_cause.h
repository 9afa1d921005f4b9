// Telling an operator's own autocast fault from one that it inherits.
#pragma once

#include <optional>
#include <string>

#include "checker/core/trial.h"

namespace opvet {

/// Whether autocast may turn a result of dtype `plain` into `cast`: only floating and complex ones may
/// change.
bool is_fair_cast(c10::ScalarType plain, c10::ScalarType cast);

/// The innermost ATen operator that the trial calls and that, on the arguments it is given, shows the same
/// fault by itself: it raises only under autocast if the trial raises, or else has a non-floating result
/// changed.
std::optional<std::string> inherited_from(const Trial& under_autocast);

}  // namespace opvet
