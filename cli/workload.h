#pragma once

#include <vector>

#include "cli/options.h"
#include "runner/job.h"

namespace opvet {

/// What the options ask for, with every input read and found sound.
struct Workload {
  Plan plan;
  std::vector<Job> jobs;  ///< Sorted by operator; this shard's only.
  Environment environment;
  Shard shard;
  std::vector<std::string> notes;
};

/// Loads the libraries, reads the specs and calls, and selects the operators. The jobs point into
/// the baseline of `options`. Throws InputError.
Workload prepare_workload(const Options& options, const Host& host);

/// Does the task for each job, showing progress. `texts`, if given, gets each job's text.
Run run_workload(const Workload& workload, const Task& task, std::vector<std::string>* texts = nullptr);

}  // namespace opvet
