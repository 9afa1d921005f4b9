// Telling an operator's own fault from one that it inherits: one that an operator or a derivative formula of
// PyTorch's shows alone, on the arguments that it got.
#pragma once

#include "checker/judge/findings.h"

namespace opvet {

/// Sets the finding's `cause` and `inherited`. `trial` is of the finding's call. Unless the check saw the
/// cause, each call that the trial makes to PyTorch is checked alone for the same rule.
void find_cause(const Trial& trial, Sighting& sighting);

}  // namespace opvet
