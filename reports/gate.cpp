#include "reports/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/printable.h"
#include "reports/upgrade.h"

namespace opvet {
namespace {

bool is_held(const Verdict& verdict, const std::string& id) {
  return std::ranges::count(verdict.held, id, &Held::id) != 0;
}

/// The baseline holds the results that this run saw, as it does just after an update.
bool has_results_of(const BaselineOperator& known, const OperatorResult& result) {
  return std::ranges::all_of(result.kept, [&](const KeptCall& now) {
    const auto before = std::ranges::find(known.kept, now.call, &KeptCall::call);
    return before == known.kept.end() || before->results == now.results;
  });
}

void compare_findings(const Baseline& baseline, OperatorResult& result, Verdict& verdict) {
  const BaselineOperator* known = baseline.find(result.op);
  for (Finding& finding : result.findings) {
    const BaselineEntry* entry = baseline.find(finding);
    finding.baselined = entry != nullptr && finding.severity <= entry->severity;
    if (known != nullptr && finding.rule == Rule::ValuesChanged)
      finding.baselined = has_results_of(*known, result);
    if (known == nullptr || !known->is_outdated() || !verdict.blocks(finding)) continue;
    const std::string_view why = known->unchecked.empty()
                                     ? why_new_since_upgrade(finding, entry, verdict.deny)
                                     : "it used to be unchecked";
    if (!why.empty())
      verdict.held.push_back(
          {result.op, finding.id(), fmt::format("{} has {}, but {}", result.op, name_of(finding.rule), why)});
  }
}

void compare_coverage(const Baseline& baseline, const OperatorResult& result, const Environment& environment,
                      Verdict& verdict) {
  const BaselineOperator* known = baseline.find(result.op);
  const bool is_new = !baseline.knows(result.op, result.schema);
  if (is_new) verdict.new_operators.push_back(result.op);
  const bool was_checked = known != nullptr && known->unchecked.empty();
  const bool is_unchecked = result.status() == Status::Unchecked && !result.compared_something();
  if (is_new ? !is_unchecked : !was_checked || !is_left_unchecked(result, environment)) return;
  // An earlier release passed an operator whose results hold no values, and did not mention an uncovered one.
  const auto is_outdated = [](const auto& other) { return other.second.is_outdated(); };
  const bool outdated =
      known != nullptr ? known->is_outdated() : std::ranges::any_of(baseline.operators, is_outdated);
  if (outdated && (result.source == kUncovered || (!is_new && result.calls > 0))) {
    verdict.held.push_back(
        {result.op, "", fmt::format("{} now counts as unchecked: {}", result.op, result.status_reason())});
  } else {
    verdict.gaps.push_back({result.op, result.status_reason(), was_checked});
  }
}

void compare(const Baseline& baseline, OperatorResult& result, const Environment& environment,
             Verdict& verdict) {
  compare_findings(baseline, result, verdict);
  compare_coverage(baseline, result, environment, verdict);
  const BaselineOperator* known = baseline.find(result.op);
  if (known == nullptr || result.status() == Status::Error) return;
  std::ranges::move(regressions_of(*known, result, environment), std::back_inserter(verdict.regressions));
  for (const auto& [id, entry] : known->entries) {
    if (!is_stale(entry, result, environment)) continue;
    verdict.stale.push_back(entry);
    if (known->is_outdated() && has_narrowed(entry.rule) && verdict.blocks(entry)) {
      verdict.held.push_back({result.op, id,
                              fmt::format("{} has a stale entry for {}, but the rule has narrowed", result.op,
                                          name_of(entry.rule))});
    }
  }
}

void add_vanished(const Baseline& baseline, const Run& run, Verdict& verdict) {
  for (const std::string& op : vanished_operators(baseline, run)) {
    const std::string message = op + " is in the baseline, and nothing defines it any more";
    if (baseline.find(op)->is_outdated()) {
      verdict.held.push_back({op, "", message});
    } else {
      verdict.regressions.push_back({Regression::Kind::Vanished, op, message});
    }
  }
}

std::ptrdiff_t blocking_stale_entries(const Verdict& verdict) {
  return std::ranges::count_if(verdict.stale,
                               [&](const BaselineEntry& entry) { return verdict.blocks(entry); });
}

}  // namespace

bool Verdict::blocks(const Finding& finding) const {
  return !finding.baselined && finding.severity >= deny && !is_held(*this, finding.id());
}

bool Verdict::blocks(const BaselineEntry& stale_entry) const {
  return stale_entry.severity >= deny && !is_held(*this, stale_entry.id);
}

std::vector<std::string> Verdict::failures() const {
  std::vector<std::string> reasons;
  if (partial) reasons.emplace_back("the run was interrupted");
  if (!own_failures.empty())
    reasons.push_back("opvet itself failed on " + counted(std::ssize(own_failures), "operator"));
  if (vacuous) reasons.emplace_back("nothing was checked");
  if (blocking > 0) {
    reasons.push_back(counted(blocking, std::string(baseline_path.empty() ? "" : "new ") +
                                            (deny == Severity::Error ? "error" : "finding")));
  }
  if (const auto count = blocking_stale_entries(*this); count > 0)
    reasons.push_back(std::to_string(count) + " stale baseline " + (count == 1 ? "entry" : "entries"));
  if (!gaps.empty()) reasons.push_back(counted(std::ssize(gaps), "unchecked operator"));
  if (!regressions.empty()) reasons.push_back(counted(std::ssize(regressions), "regression"));
  return reasons;
}

int Verdict::exit_status() const {
  if (is_void()) return 2;
  return passed() ? 0 : 1;
}

Verdict apply_gate(const Gate& gate, Run& run) {
  Verdict verdict{
      .baseline_path = gate.baseline ? gate.baseline_path : "", .deny = gate.deny, .partial = run.partial};
  bool anything = false;
  for (OperatorResult& result : run.operators) {
    for (Finding& finding : result.findings) finding.baselined = false;
    if (gate.baseline && !result.was_interrupted()) compare(*gate.baseline, result, run.environment, verdict);
    verdict.blocking +=
        std::ranges::count_if(result.findings, [&](const Finding& f) { return verdict.blocks(f); });
    if (result.status() == Status::Error)
      verdict.own_failures.push_back(result.op + ": " + result.status_reason());
    anything = anything || result.status() != Status::Unchecked || result.compared_something();
  }
  if (gate.baseline) add_vanished(*gate.baseline, run, verdict);
  // A shard is judged again once it is merged, `--new-only` may leave no operator, and a stale entry or an
  // unexcused operator is something to report.
  verdict.vacuous = !anything && !run.partial && !run.operators.empty() && run.shard.count == 1 &&
                    verdict.gaps.empty() && verdict.regressions.empty() &&
                    blocking_stale_entries(verdict) == 0;
  return verdict;
}

}  // namespace opvet
