#pragma once

#include <rapidcheck/Shrinkable.h>

#include <cstdint>
#include <optional>

#include "op_registry/executor.h"

namespace opvet {

/// How long a call may take once its operator is known to hang, in seconds.
inline constexpr double kHangTimeout = 0.5;

/// The finding of the same fault, and at least as grave, that checking `call` gives, if any.
std::optional<Finding> reproduce(const Finding& finding, const Call& call, CheckRequest request,
                                 Executor& executor);

/// The same fault on the simplest of `start`'s shrinks that a fixed budget of executions reaches. Other
/// faults on the way are ignored. `request` is the one under which `start` showed `finding`.
Finding shrink_finding(const rc::Shrinkable<Call>& start, Finding finding, const CheckRequest& request,
                       Executor& executor);

}  // namespace opvet
