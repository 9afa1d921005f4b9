// No finding is reported until its own call has shown it again. Plain data: no libtorch.
#pragma once

#include <optional>
#include <vector>

#include "op_registry/claims.h"
#include "op_registry/executor.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// The request under which checking a finding's call shows it again.
CheckRequest request_to_replay(const Finding& finding);

/// The finding of the same fault in `result`, or null.
const Finding* same_fault(const Finding& finding, const OperatorResult& result);

/// Says that the call does not show it every time, and grades it again.
void mark_flaky(Finding& finding);

/// Moves each finding to the most ordinary call that still shows it, and replays that. One that does not come
/// back, even in a fresh worker, is marked flaky.
void confirm_findings(const OperatorInfo& info, const Claims& claims, Executor& executor,
                      std::vector<Finding>& findings);

}  // namespace opvet
