// Checking the calls of a baseline again.
#pragma once

#include "runner/job.h"

namespace opvet {

/// Records in `result` that the operator did not accept the call, of which `part` is the outcome.
void add_refused(const OperatorInfo& info, const Call& call, const OperatorResult& part,
                 OperatorResult& result);

/// Checks the calls of the job's baseline entries, and its kept calls, and adds what they show to `result`.
void replay_baseline(const Job& job, const Claims& claims, const Settings& settings, Executor& executor,
                     OperatorResult& result);

}  // namespace opvet
