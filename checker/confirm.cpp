#include "checker/confirm.h"

#include <algorithm>
#include <utility>

#include "checker/judge/severity.h"
#include "checker/judge/standing.h"
#include "checker/variants/extents.h"
#include "checker/variants/ordinary.h"

namespace opvet {
namespace {

/// A replay derives variants of its own, and may find the fault graver on one of those.
constexpr int kMostReplays = 3;

std::optional<Finding> replay(const Finding& finding, const Call& call, Executor& executor,
                              bool fresh_worker = false) {
  CheckRequest request = request_to_replay(finding);
  request.fresh_worker = fresh_worker;
  const OperatorResult result = executor.check(call, request);
  const Finding* found = same_fault(finding, result);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

void replace(Finding& finding, Finding other) {
  add_details(other, finding);
  finding = std::move(other);
}

/// A call that someone gave has been checked as it is, and a crash or a rejection on a new guess proves
/// little.
void move_to_ordinary_call(const OperatorInfo& info, const Claims& claims, Executor& executor,
                           Finding& finding) {
  if (finding.call.origin != Origin::Guessed || name_of(finding.rule).starts_with("runtime/")) return;
  for (const Simplification simplification : all_simplifications()) {
    const std::optional<Call> call = simplification(info, claims, finding.call);
    std::optional<Finding> found = call ? replay(finding, *call, executor) : std::nullopt;
    // The check's own variants lead back to the layout or the mix of dtypes, if that is what it takes.
    if (found &&
        (found->severity > finding.severity || (found->severity == finding.severity && found->call == *call)))
      replace(finding, std::move(*found));
  }
}

/// A fault that goes once guessed offsets or lengths are made to fit is only a check that the operator lacks.
void try_fitting_extents(const OperatorInfo& info, Executor& executor, Finding& finding) {
  if (finding.call.origin != Origin::Guessed || finding.standing != Standing::Ordinary) return;
  const std::optional<Call> call = with_fitting_extents(info, finding.call);
  if (!call) return;
  const OperatorResult result = executor.check(*call, request_to_replay(finding));
  const Finding* found = same_fault(finding, result);
  if (found != nullptr && found->severity >= finding.severity) {
    replace(finding, *found);
  } else if (found == nullptr && !result.this_call.concluded.empty()) {
    mark_exotic(finding, "it shows only on guessed offsets or lengths that do not fit the other arguments");
  }
}

bool is_confirmed(Executor& executor, Finding& finding, bool fresh_worker) {
  for (int count = 0; count < kMostReplays; ++count) {
    std::optional<Finding> found = replay(finding, finding.call, executor, fresh_worker && count == 0);
    if (!found) found = replay(finding, finding.call, executor, /*fresh_worker=*/true);
    if (!found) return false;
    if (found->severity == finding.severity) break;
    replace(finding, std::move(*found));
  }
  return true;
}

/// A crash within one of PyTorch's operators is inherited if that call alone kills a fresh worker too.
void find_cause_of_crash(Executor& executor, Finding& finding) {
  CheckRequest request = request_to_replay(finding);
  request.follows_inner_calls = true;
  for (const Finding& inner : executor.check(finding.call, request).findings) {
    if (inner.op == finding.op || !replay(inner, inner.call, executor, /*fresh_worker=*/true)) continue;
    finding.cause = inner.op;
    finding.inherited = true;
    return grade(finding);
  }
}

}  // namespace

CheckRequest request_to_replay(const Finding& finding) {
  const bool by_baseline =
      finding.rule == Rule::RuntimeRejects && finding.concerns.empty() && finding.symptom != Symptom::Refusal;
  return {.only_check = finding.check, .promise = by_baseline ? Promise::Baseline : Promise::Origin};
}

const Finding* same_fault(const Finding& finding, const OperatorResult& result) {
  const auto found = std::ranges::find_if(result.findings, [&](const Finding& other) {
    return other.rule == finding.rule && other.concerns == finding.concerns && other.op == finding.op;
  });
  return found == result.findings.end() ? nullptr : &*found;
}

void mark_flaky(Finding& finding) {
  finding.flaky = true;
  grade(finding);
}

void confirm_findings(const OperatorInfo& info, const Claims& claims, Executor& executor,
                      std::vector<Finding>& findings) {
  bool has_served_others = true;
  for (Finding& finding : findings) {
    // A hang has already been waited for, on this very call.
    if (finding.flaky || finding.rule == Rule::RuntimeTimeout) continue;
    move_to_ordinary_call(info, claims, executor, finding);
    // Wrong values may come from a cache that another operator filled, as oneDNN's do.
    const bool fresh_worker =
        finding.symptom == Symptom::WrongValues && std::exchange(has_served_others, false);
    if (!is_confirmed(executor, finding, fresh_worker)) mark_flaky(finding);
    if (!finding.flaky) try_fitting_extents(info, executor, finding);
    if (finding.rule == Rule::RuntimeCrash && !finding.flaky && !info.is_aten())
      find_cause_of_crash(executor, finding);
  }
}

}  // namespace opvet
