#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/executor.h"
#include "op_registry/operator_info.h"
#include "op_registry/spec/spec_set.h"
#include "reports/baseline.h"
#include "runner/host.h"

namespace opvet {

/// One operator's share of a run.
struct Job {
  const OperatorInfo* info = nullptr;
  std::vector<Call> calls;  ///< Given ones. If there are none, they are generated.
  FileLine first_call;
  std::vector<BaselineEntry> replay;  ///< Their calls are checked as well.
};

struct JobResult {
  OperatorResult result;
  std::vector<std::string> notes;  ///< For the run as a whole.
  std::string text;                ///< Whatever else the task made.
};

/// What is done for each job. It runs in a supervisor process, so it must run operators through the executor
/// only.
using Task = std::function<JobResult(const Job& job, Executor& executor)>;

/// What all the processes of a run share.
struct Plan {
  Host host;
  Settings settings;
  SpecSet specs;
  int processes = 1;
  double timeout = 30;               ///< Seconds for one check of one call.
  std::int64_t memory_limit = 4096;  ///< MiB that a worker may allocate.
};

}  // namespace opvet
