#include "checker/run_check.h"

#include <algorithm>
#include <set>

#include "checker/compare/values.h"
#include "checker/judge/filter.h"
#include "checker/place.h"
#include "checker/recipe.h"
#include "checker/run/placement.h"
#include "checker/weigh.h"

namespace opvet {
namespace {

bool is_unexecuted(const Trial& trial) {
  return !trial.accepted() && !why_not_here(trial, trial.rejection()).empty();
}

/// The dtype of all the floating tensors, if they have one and nothing else bears on it.
std::optional<Dtype> sole_floating_dtype(const Combination& combination) {
  std::set<Dtype> dtypes;
  for (const DtypeTerm& term : combination.terms) {
    if (term.is_tensor() && is_inexact(term.dtype)) dtypes.insert(term.dtype);
  }
  const bool is_plain = dtypes.size() == 1 && !combination.autocast && !combination.default_dtype;
  return is_plain && kind_of(*dtypes.begin()) == DtypeKind::Floating ? std::optional(*dtypes.begin())
                                                                     : std::nullopt;
}

/// A backward that gives up one dtype leaves every check with a conclusion, from the other dtypes.
void record_backward_dtypes(OperatorResult& result) {
  std::vector<std::string>& concluded = result.this_call.concluded;
  for (const DtypeRow& row : result.dtypes.rows) {
    const std::optional<Dtype> dtype = sole_floating_dtype(row.combination);
    if (!dtype || size_of(*dtype) == 1 || row.backward == Support::Untried) continue;
    const std::string name = "backward in " + std::string(name_of(*dtype));
    if (row.backward == Support::No) {
      result.this_call.lapsed[name] = "it raises";
    } else if (std::ranges::count(concluded, name) == 0) {
      concluded.push_back(name);
    }
  }
}

void observe(const Check& check, const Trial& trial, Findings& findings) {
  if (is_unexecuted(trial)) return check.run_unexecuted(trial, findings);
  if (!trial.subject().device || check.needs_cpu.empty()) return check.run(trial, findings);
  findings.skipped(std::string(check.needs_cpu));
  const std::shared_ptr<const Trial> on_cpu = moved_to(trial, std::nullopt);
  if (trial.subject().handle && on_cpu->accepted()) check.run(*on_cpu, findings);
}

}  // namespace

bool is_for(const Check& check, const Trial& trial) {
  if (is_unexecuted(trial)) return check.run_unexecuted != nullptr && trial.call().origin != Origin::Guessed;
  return (trial.accepted() || (check.takes_rejected && !trial.rejection().overrun)) &&
         (check.is_cheap || !has_any(trial.call().invented, kFarChanges));
}

OperatorResult run_check(const Check& check, const Trial& trial, const CheckRequest& request, bool is_void) {
  const std::string name(check.name);
  OperatorResult result{trial.info().name};
  try {
    Findings findings(name == kChangedCheck ? request.recorded : std::vector<double>());
    observe(check, trial, findings);
    result = result_of(trial, name, findings);
    result.this_call.results = std::move(findings.results());
    result.checks[name] = findings.outcome();
  } catch (const std::exception&) {
    const Raised raised = describe_exception();
    result.checks[name] = is_about(raised, Topic::OutOfMemory)
                              ? Outcome{Status::Unchecked, 0, "opvet's own work ran out of memory"}
                              : Outcome{Status::Error, 0, raised.message};
  }
  Outcome& outcome = result.checks[name];
  if (is_void && outcome.concluded()) outcome = {Status::Inconclusive, 0, std::string(kNothingToCompare)};
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::Error) outcome.errors.push_back(finding.id());
  }
  // Whether it concludes says nothing of the operator, and would make a baseline's second update differ from
  // its first.
  if (name == kChangedCheck) return result;
  if (check.spans_calls) {
    result.this_call = {};
    return result;
  }
  if (outcome.concluded()) {
    result.this_call.concluded = {name};
    record_backward_dtypes(result);
  } else if (outcome.is_open() || (check.rules - trial.settings().rules).empty()) {
    result.this_call.lapsed[name] = outcome.reason;
  }
  return result;
}

OperatorResult result_of(const Trial& trial, std::string_view check, Findings& findings) {
  OperatorResult result{trial.info().name};
  for (const Sighting& sighting : findings.sightings()) {
    if (sighting.as_written) result.this_call.faults.push_back(sighting.finding.id());
  }
  result.findings = weigh(trial, std::move(findings.sightings()));
  for (Finding& finding : result.findings) finding.check = check;
  filter_findings(trial.subject().claims, trial.settings(), result);
  for (Finding& finding : result.findings) {
    place(trial, finding);
    complete_recipe(trial, finding);
  }
  result.dtypes = std::move(findings.dtypes());
  result.notes = findings.run_notes();
  return result;
}

}  // namespace opvet
