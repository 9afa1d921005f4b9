#pragma once

#include "checker/run/trial.h"

namespace opvet {

/// Adds to a finding's recipe what only a run can tell. `checked` is the call that the checks were given.
void complete_recipe(const Trial& checked, Finding& finding);

}  // namespace opvet
