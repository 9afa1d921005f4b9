#include "reports/gate.h"

#include <algorithm>

#include "model/check_names.h"
#include "model/error.h"
#include "reports/printable.h"
#include "reports/tally.h"

namespace opvet {
namespace {

const Finding* finding_with(const OperatorResult& result, const std::string& id) {
  const auto found = std::ranges::find(result.findings, id, &Finding::id);
  return found == result.findings.end() ? nullptr : &*found;
}

bool concluded(const OperatorResult& result, const std::string& check) {
  const auto found = result.checks.find(check);
  if (found == result.checks.end()) return false;
  const Outcome& outcome = found->second;
  if (outcome.status == Status::NotApplicable) return result.calls > 0;
  return outcome.status == Status::Pass || (outcome.status == Status::Fail && outcome.runs > 0);
}

/// Whether this run would have shown the entry's fault, were it still there.
bool looked_for(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment) {
  if (entry.flaky || entry.host != environment.host || entry.device != environment.device ||
      (entry.variants && !environment.variants) ||
      std::ranges::count(environment.rules, name_of(entry.rule)) == 0) {
    return false;
  }
  const bool stopped_the_process = entry.rule == Rule::RuntimeCrash || entry.rule == Rule::RuntimeTimeout;
  if (!stopped_the_process) return concluded(result, entry.check);
  // Rejecting the call is a fix too. A crash within a check needs that check to have had its turn.
  const bool had_its_turn = entry.check == kPlainRun || environment.checks.contains(entry.check);
  return had_its_turn && result.calls + result.rejected > 0;
}

bool is_stale(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment) {
  return finding_with(result, entry.id) == nullptr && looked_for(entry, result, environment);
}

/// The operator ran, and the few rules that were selected have nothing to say about it.
bool is_beside_the_point(const OperatorResult& result, const Environment& environment) {
  return result.calls > 0 && environment.rules.size() < all_rules().size() &&
         std::ranges::none_of(result.checks, [](const auto& check) { return is_open(check.second); });
}

void compare(const Baseline& baseline, OperatorResult& result, const Environment& environment,
             Verdict& verdict) {
  for (Finding& finding : result.findings) {
    const BaselineEntry* entry = baseline.find(finding);
    finding.baselined = entry != nullptr && finding.severity <= entry->severity;
  }
  const BaselineOperator* known = baseline.find(result.op);
  const bool is_new = !baseline.knows(result.op, result.schema);
  if (is_new) verdict.new_operators.push_back(result.op);
  if (result.status() == Status::Unchecked) {
    const bool was_checked = known != nullptr && known->unchecked.empty();
    if (is_new || (was_checked && !is_beside_the_point(result, environment))) {
      verdict.gaps.push_back({result.op, result.unchecked_reason(), was_checked});
    }
  }
  if (known == nullptr) return;
  for (const auto& [id, entry] : known->entries) {
    if (is_stale(entry, result, environment)) verdict.stale.push_back(entry);
  }
}

BaselineEntry entry_for(const Finding& finding, const Environment& environment) {
  BaselineEntry entry{.id = finding.id(),
                      .rule = finding.rule,
                      .concerns = finding.concerns,
                      .severity = finding.severity,
                      .check = finding.check,
                      .host = environment.host,
                      .device = environment.device,
                      .variants = environment.variants,
                      .flaky = finding.flaky,
                      .call = finding.call};
  entry.call.op = finding.op;
  return entry;
}

void update(BaselineOperator& known, const OperatorResult& result, const Environment& environment) {
  const bool is_new = known.schema != result.schema;
  known.schema = result.schema;
  if (result.status() != Status::Unchecked) {
    known.unchecked.clear();
  } else if (is_new || (known.unchecked.empty() && !is_beside_the_point(result, environment))) {
    known.unchecked = result.unchecked_reason();
  }
  std::erase_if(known.entries,
                [&](const auto& entry) { return is_stale(entry.second, result, environment); });
  for (const Finding& finding : result.findings) {
    BaselineEntry fresh = entry_for(finding, environment);
    BaselineEntry& entry = known.entries.try_emplace(fresh.id, fresh).first->second;
    const bool unchanged =
        entry.call == fresh.call && entry.severity == fresh.severity && entry.check == fresh.check;
    const bool only_seen_less = fresh.severity <= entry.severity && !looked_for(entry, result, environment);
    if (unchanged || only_seen_less) continue;
    fresh.comment = entry.comment;
    entry = std::move(fresh);
  }
}

}  // namespace

std::vector<std::string> Verdict::failures() const {
  std::vector<std::string> reasons;
  if (partial) reasons.emplace_back("the run was interrupted");
  if (vacuous) reasons.emplace_back("nothing was checked");
  if (blocking > 0) {
    reasons.push_back(counted(blocking, std::string(baseline_path.empty() ? "" : "new ") +
                                            (deny == Severity::Error ? "error" : "finding")));
  }
  const auto count = std::ranges::count_if(stale, [&](const BaselineEntry& entry) { return blocks(entry); });
  if (count > 0)
    reasons.push_back(std::to_string(count) + " stale baseline " + (count == 1 ? "entry" : "entries"));
  if (!gaps.empty()) reasons.push_back(counted(std::ssize(gaps), "unchecked operator"));
  return reasons;
}

int Verdict::exit_status() const {
  if (partial || vacuous) return 2;
  return passed() ? 0 : 1;
}

Verdict apply_gate(const Gate& gate, Run& run) {
  Verdict verdict{
      .baseline_path = gate.baseline ? gate.baseline_path : "", .deny = gate.deny, .partial = run.partial};
  bool anything = false;
  for (OperatorResult& result : run.operators) {
    for (Finding& finding : result.findings) finding.baselined = false;
    if (gate.baseline) compare(*gate.baseline, result, run.environment, verdict);
    verdict.blocking +=
        std::ranges::count_if(result.findings, [&](const Finding& f) { return verdict.blocks(f); });
    anything = anything || result.status() != Status::Unchecked || !result.findings.empty();
  }
  // A shard is judged again once it is merged, `--new-only` may leave no operator, and a stale entry or an
  // unexcused operator is something to report.
  verdict.vacuous = !anything && !run.operators.empty() && run.shard.count == 1 && verdict.passed();
  return verdict;
}

Baseline updated(Baseline baseline, const Run& run) {
  if (run.partial) throw InputError("the run was interrupted, so it cannot update the baseline");
  for (const OperatorResult& result : run.operators) {
    update(baseline.operators[result.op], result, run.environment);
  }
  return baseline;
}

}  // namespace opvet
