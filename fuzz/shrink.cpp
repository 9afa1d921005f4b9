#include "fuzz/shrink.h"

#include <algorithm>
#include <set>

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

std::optional<Finding> same_fault(const Finding& finding, const OperatorResult& result) {
  const auto found = std::ranges::find_if(result.findings, [&](const Finding& other) {
    return other.rule == finding.rule && other.concerns == finding.concerns && other.op == finding.op &&
           other.severity >= finding.severity;
  });
  return found == result.findings.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::optional<Finding> reproduce(const Finding& finding, const Call& call, CheckRequest request,
                                 Executor& executor) {
  request.only_check = finding.check;
  return same_fault(finding, executor.check(call, request));
}

Finding shrink_finding(const rc::Shrinkable<Call>& start, Finding finding, const CheckRequest& request,
                       Executor& executor) {
  CheckRequest pinned = request;
  pinned.only_check = finding.check;
  std::set<std::uint64_t> tried;
  int budget = kBudget;
  for (auto shrinks = start.shrinks(); budget > 0;) {
    const auto candidate = shrinks.next();
    if (!candidate) break;
    const Call call = candidate->value();
    if (!tried.insert(hash_of(call)).second) continue;
    const OperatorResult result = executor.check(call, pinned);
    budget -= cost_of(result);
    if (auto smaller = same_fault(finding, result)) {
      finding = *std::move(smaller);
      shrinks = candidate->shrinks();
    }
  }
  return finding;
}

}  // namespace opvet
