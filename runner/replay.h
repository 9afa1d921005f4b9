// The calls of a baseline: which to keep, and checking them again.
#pragma once

#include "runner/job.h"

namespace opvet {

/// `kept`, and then a few of the candidates: enough that each check which concluded does so on a kept call,
/// that each fault which spares some call spares a kept one, and that ranks and options are covered.
std::vector<KeptCall> worth_keeping(std::vector<KeptCall> kept, std::vector<KeptCall> candidates);

/// Records in `result` that the operator did not accept the call, of which `part` is the outcome.
void add_refused(const OperatorInfo& info, const Call& call, const OperatorResult& part,
                 OperatorResult& result);

/// Checks the calls of the job's baseline entries, and its kept calls, and adds what they show to `result`.
void replay_baseline(const Job& job, const Claims& claims, const Settings& settings, Executor& executor,
                     OperatorResult& result);

}  // namespace opvet
