// Gives a finding a place in the author's code where no line raised or was caught in the act.
#pragma once

#include "checker/run/trial.h"

namespace opvet {

/// An event of the user scope that stands for the launch of a Triton kernel.
inline constexpr const char* kLaunchEvent = "opvet: launch";

/// Names the part at fault. If the finding has no line, it runs that part once more, and takes one from the
/// operators that the part calls. `checked` is the call that the checks were given.
void place(const Trial& checked, Finding& finding);

/// The last resort, for a part that calls no operator. It runs nothing.
void place_at_definition(const OperatorInfo& info, OperatorResult& result);

}  // namespace opvet
