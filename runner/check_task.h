#pragma once

#include "runner/job.h"

namespace opvet {

/// The task of `opvet check`: the job's given calls, or else the generator's samples.
JobResult check_operator(const Plan& plan, const Job& job, Executor& executor);

}  // namespace opvet
