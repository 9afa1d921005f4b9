// `updated`, of gate.h.
#include <algorithm>
#include <set>

#include "model/call_json.h"
#include "model/error.h"
#include "reports/gate.h"

namespace opvet {
namespace {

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

void update_entries(BaselineOperator& known, const OperatorResult& result, const Environment& environment) {
  std::erase_if(known.entries,
                [&](const auto& entry) { return is_stale(entry.second, result, environment); });
  for (const Finding& finding : result.findings) {
    if (!is_known(finding.rule)) {
      throw InputError("the report has the rule " + std::string(name_of(finding.rule)) +
                       ", so it takes a later opvet to update the baseline");
    }
    // The new results are recorded instead. An entry would hide the next change.
    if (finding.rule == Rule::ValuesChanged) continue;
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

void add_missing(std::vector<std::string>& names, const std::vector<std::string>& more, const auto& wanted) {
  std::set<std::string> all(names.begin(), names.end());
  for (const std::string& name : more) {
    if (wanted(name)) all.insert(name);
  }
  names.assign(all.begin(), all.end());
}

/// What a run of fewer rules could not see of a kept call stays as it was.
KeptCall merged(KeptCall now, const KeptCall& before, const BaselineOperator& known,
                const Environment& environment) {
  add_missing(now.concluded, before.concluded,
              [&](const std::string& check) { return !now.lapsed.contains(check); });
  add_missing(now.faults, before.faults, [&](const std::string& id) {
    const auto entry = known.entries.find(id);
    return entry != known.entries.end() && !is_selected(entry->second, environment);
  });
  add_missing(now.dtypes, before.dtypes,
              [unseen = now.dtypes.empty()](const std::string& /*dtype*/) { return unseen; });
  std::erase_if(now.faults, [&](const std::string& id) { return !known.entries.contains(id); });
  if (!environment.checks.contains(std::string(kChangedCheck))) now.results = before.results;
  now.lapsed.clear();
  now.call_text.clear();
  return now;
}

void update_calls(BaselineOperator& known, const OperatorResult& result, const Environment& environment) {
  std::vector<std::string> accepted;
  const bool saw_all = environment.complete && environment.command == "check";
  add_missing(accepted, known.accepted,
              [&](const std::string& call) { return !saw_all && !result.refused.contains(call); });
  add_missing(accepted, result.accepted, [](const std::string& /*call*/) { return true; });
  known.accepted = std::move(accepted);

  const bool checked_fully = environment.variants && environment.rules.size() == all_rules().size();
  if (!known.kept.empty() && !is_comparable(known, environment) && !checked_fully) {
    std::erase_if(known.kept,
                  [&](const KeptCall& kept) { return result.refused.contains(fingerprint_of(kept.call)); });
    return;
  }
  const std::vector<KeptCall> before = std::exchange(known.kept, {});
  for (const KeptCall& now : result.kept) {
    const auto same = std::ranges::find(before, now.call, &KeptCall::call);
    known.kept.push_back(merged(now, same == before.end() ? KeptCall{} : *same, known, environment));
  }
  if (known.kept.empty()) return;
  known.host = environment.host;
  known.device = environment.device;
  known.variants = environment.variants;
}

void update(BaselineOperator& known, const OperatorResult& result, const Environment& environment) {
  const bool is_new = known.schema != result.schema;
  known.schema = result.schema;
  known.revision = kGateRevision;
  if (known.loaded.empty() || environment.complete)
    known.loaded = result.op.starts_with("aten::") ? std::vector<std::string>{} : loaded_in(environment);
  if (result.status() != Status::Unchecked || result.compared_something()) {
    known.unchecked.clear();
  } else if (is_new || (known.unchecked.empty() && is_left_unchecked(result, environment))) {
    known.unchecked = result.status_reason();
  }
  update_entries(known, result, environment);
  update_calls(known, result, environment);
}

}  // namespace

Baseline updated(Baseline baseline, const Run& run) {
  if (run.partial) throw InputError("the run was interrupted, so it cannot update the baseline");
  for (const std::string& op : vanished_operators(baseline, run)) baseline.operators.erase(op);
  for (const OperatorResult& result : run.operators) {
    if (result.status() != Status::Error) update(baseline.operators[result.op], result, run.environment);
  }
  return baseline;
}

}  // namespace opvet
