#include "runner/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/confirm.h"
#include "model/call_json.h"
#include "model/error.h"
#include "model/text.h"
#include "op_registry/binding.h"
#include "runner/keeping.h"

namespace opvet {
namespace {

/// The schema may have changed since the call was kept.
bool binds(const OperatorInfo& info, const Call& call) {
  try {
    bind_call(info, call);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// The counts describe the run's own calls, unless there is no other.
void add_replayed(OperatorResult& result, OperatorResult part) {
  if (result.calls > 0) part.calls = 0;
  if (result.calls + result.rejected > 0) part.rejected = 0;
  if (!result.reason.empty() || part.rejected == 0) part.reason.clear();
  merge(result, std::move(part));
}

void replay_entry(const BaselineEntry& entry, const Job& job, const Claims& claims, Executor& executor,
                  OperatorResult& result) {
  const auto own = std::ranges::find(result.findings, entry.id, &Finding::id);
  // The call of an older release does not say what opvet made up in it, and would be graded as if nothing
  // was.
  if (job.known->is_outdated() && own != result.findings.end()) return;
  const bool once_accepted =
      entry.rule == Rule::RuntimeRejects && entry.severity == Severity::Error && entry.concerns.empty();
  OperatorResult part = executor.check(
      entry.call,
      {.only_check = entry.check, .promise = once_accepted ? Promise::Baseline : Promise::Nobody});
  // From a call that was itself a variant, the checks reach calls that no run has made. What they find there
  // would fail a baseline that was only just adopted.
  std::erase_if(part.findings, [&](const Finding& finding) { return finding.id() != entry.id; });
  part.dtypes = {};
  // Some reasons for a lower grade, such as an inherited crash, come to light only when a finding is
  // confirmed.
  if (!part.findings.empty() && part.findings.front().severity > entry.severity)
    confirm_findings(*job.info, claims, executor, part.findings);
  // While an entry's call still shows its fault it stays the witness, so that an update changes nothing.
  if (!part.findings.empty() && own != result.findings.end() &&
      part.findings.front().severity >= own->severity) {
    std::swap(*own, part.findings.front());
    add_details(*own, part.findings.front());
    part.findings.clear();
  }
  add_replayed(result, std::move(part));
}

/// What the checks make of it now; nothing if the operator no longer accepts it.
std::optional<KeptCall> replay_kept(const OperatorInfo& info, const KeptCall& kept, Executor& executor,
                                    OperatorResult& result) {
  OperatorResult part =
      executor.check(kept.call, {.promise = Promise::Baseline, .recorded = kept.results, .is_kept = true});
  KeptCall now = std::exchange(part.this_call, {});
  now.call = kept.call;
  now.call_text = describe_call(info, kept.call);
  const bool accepted = part.calls > 0;
  // A call that now kills the operator is refused too, even if an entry accepts a crash on another.
  if (!accepted && !result.refused.contains(fingerprint_of(kept.call))) {
    add_refused(info, kept.call, part, result);
    merge(result, {.rejected = part.rejected, .reason = part.reason});
  }
  std::erase_if(now.lapsed, [&](const auto& check) { return !has(kept.concluded, check.first); });
  // It is kept for what it shows as it stands. The run's own calls and the entries' stay the witnesses.
  std::erase_if(part.findings, [&](const Finding& finding) {
    const Finding* own = same_fault(finding, result);
    return !has(now.faults, finding.id()) ||
           (own != nullptr && (own->flaky || own->severity >= finding.severity));
  });
  if (result.calls > 0)
    std::erase_if(part.checks, [](const auto& check) { return check.first != kChangedCheck; });
  part.dtypes = {};
  add_replayed(result, std::move(part));
  return accepted ? std::optional(std::move(now)) : std::nullopt;
}

}  // namespace

void add_refused(const OperatorInfo& info, const Call& call, const OperatorResult& part,
                 OperatorResult& result) {
  result.refused[fingerprint_of(call)] = fmt::format("{}: {}", describe_call(info, call),
                                                     part.rejected > 0 ? part.reason : "it crashes or hangs");
}

void replay_baseline(const Job& job, const Claims& claims, const Settings& settings, Executor& executor,
                     OperatorResult& result) {
  if (job.known == nullptr || result.source == kUncovered) return;
  const BaselineOperator& known = *job.known;
  for (const auto& [id, entry] : known.entries) {
    if (settings.rules.has(entry.rule)) replay_entry(entry, job, claims, executor, result);
  }
  std::vector<KeptCall> still_accepted;
  for (const KeptCall& kept : known.kept) {
    if (!binds(*job.info, kept.call)) continue;
    if (auto now = replay_kept(*job.info, kept, executor, result)) still_accepted.push_back(std::move(*now));
  }
  result.kept = worth_keeping(std::move(still_accepted), std::move(result.kept));
}

}  // namespace opvet
