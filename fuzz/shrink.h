#pragma once

#include <cstdint>
#include <optional>

#include "fuzz/shrinkable.h"
#include "op_registry/executor.h"

namespace opvet {

/// How long a call may take once its operator is known to hang, in seconds.
inline constexpr double kHangTimeout = 0.5;

/// Whether the finding's call shows it again in a fresh worker, at least as grave.
bool reproduces(const Finding& finding, Executor& executor);

/// The same fault on the simplest of `drawn`'s shrinks that a fixed budget of executions reaches. Other
/// faults on the way are ignored. `request` is the one under which `drawn` showed `finding`.
Finding shrink_finding(Shrinkable drawn, Finding finding, const CheckRequest& request, Executor& executor);

}  // namespace opvet
