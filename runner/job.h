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
  const BaselineOperator* known = nullptr;  ///< What the baseline holds of it, if anything.
  bool uncovered = false;                   ///< The config's calls files have no call of it.
};

struct JobResult {
  OperatorResult result;
  std::string text;  ///< Whatever else the task made.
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
  double timeout = 30;               ///< Seconds for one execution.
  std::int64_t memory_limit = 4096;  ///< MiB that a worker may allocate.
};

}  // namespace opvet
