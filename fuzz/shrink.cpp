#include "fuzz/shrink.h"

#include <algorithm>
#include <set>

#include "checker/confirm.h"
#include "model/call_codec.h"

namespace opvet {
namespace {

/// The budget counts executions and not time, so that a seed gives the same result on any machine.
constexpr int kBudget = 2000;

int cost_of(const OperatorResult& result) {
  int cost = 1;
  for (const Finding& finding : result.findings) {
    if (finding.rule == Rule::RuntimeCrash) cost += 15;
    if (finding.rule == Rule::RuntimeTimeout) cost += 100;
  }
  return cost;
}

/// Shrinking must not end on a 0-dim or an empty call on which the fault counts for less.
const Finding* as_grave(const Finding& finding, const OperatorResult& result) {
  const Finding* found = same_fault(finding, result);
  return found != nullptr && found->severity >= finding.severity ? found : nullptr;
}

}  // namespace

bool reproduces(const Finding& finding, Executor& executor) {
  CheckRequest request = request_to_replay(finding);
  request.fresh_worker = true;
  return as_grave(finding, executor.check(finding.call, request)) != nullptr;
}

Finding shrink_finding(Shrinkable drawn, Finding finding, const CheckRequest& request, Executor& executor) {
  CheckRequest pinned = request;
  // What a variant is rejected for shows only once some check has derived the variants.
  if (finding.rule != Rule::RuntimeRejects) pinned.only_check = finding.check;
  std::set<std::uint64_t> tried;
  for (int budget = kBudget; budget > 0;) {
    std::optional<Shrinkable> candidate = drawn.next_simpler();
    if (!candidate) break;
    const Call& call = candidate->call();
    if (!tried.insert(hash_of(call)).second) continue;
    const OperatorResult result = executor.check(call, pinned);
    budget -= cost_of(result);
    if (const Finding* smaller = as_grave(finding, result)) {
      finding = *smaller;
      drawn = *std::move(candidate);
    }
  }
  return finding;
}

}  // namespace opvet
