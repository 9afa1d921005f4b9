#pragma once

#include "runner/job.h"

namespace opvet {

/// The task of `opvet check`: the job's given calls, or else the generator's samples, and then its replays.
JobResult check_operator(const Plan& plan, const Job& job, Executor& executor);

/// Checks the job's `replay` calls, and adds what they find to `result`.
void replay_calls(const Job& job, Executor& executor, OperatorResult& result);

}  // namespace opvet
