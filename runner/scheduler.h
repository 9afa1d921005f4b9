#pragma once

#include <functional>
#include <vector>

#include "runner/job.h"

namespace opvet {

struct Schedule {
  std::vector<JobResult> results;  ///< In the order of the jobs. One that was not done says so.
  bool interrupted = false;
};

/// Does the task for each job in `plan.processes` supervisors. `on_done` hears of each result as it comes.
/// SIGINT and SIGTERM stop the work, and what was done is returned.
Schedule run_jobs(const Plan& plan, const std::vector<Job>& jobs, const Task& task,
                  const std::function<void(const JobResult&)>& on_done);

}  // namespace opvet
