#include "runner/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checker/confirm.h"
#include "model/call_json.h"
#include "model/error.h"
#include "model/text.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

constexpr std::size_t kMostKept = 8;

/// A number that opvet drew stands for any other, but each one that somebody gave may be a case of its own.
std::string trait_of(const Value& value, Origin origin) {
  if (const auto* tensor = value.get_if<TensorValue>())
    return is_inexact(tensor->dtype) ? "floating" : "integral";
  if (value.is<List>()) return "list";
  return origin != Origin::Given && value.is_number() && !value.is<bool>() ? "number" : describe(value);
}

/// What an operator is likely to branch on: each option, and the rank and emptiness of the first tensor.
std::set<std::string> traits_of(const Call& call) {
  std::set<std::string> traits;
  const auto first = std::ranges::find_if(call.args, &Value::is<TensorValue>);
  if (first != call.args.end()) {
    const Shape& shape = std::get<TensorValue>(*first).shape;
    if (element_count(shape) == 0) return {"empty"};
    traits.insert(fmt::format("rank {}", shape.size()));
  }
  if (has_any(call.invented, kUnusualChanges - Invented::DtypeKind)) return {};
  traits.insert(fmt::format("{} and {} arguments", call.args.size(), call.kwargs.size()));
  for (std::size_t i = 0; i < call.args.size(); ++i)
    traits.insert(fmt::format("{}={}", i, trait_of(call.args[i], call.origin)));
  for (const auto& [name, value] : call.kwargs)
    traits.insert(fmt::format("{}={}", name, trait_of(value, call.origin)));
  return traits;
}

/// The checks that it would be the first kept call to conclude, the faults that it would be the first to
/// escape, and the traits that it would be the first to have.
std::ptrdiff_t news_in(const KeptCall& candidate, const std::vector<KeptCall>& kept) {
  // An empty call may compare nothing, and still be refused one day.
  if (candidate.concluded.empty() && !has_any(candidate.call.invented, Invented::Empty)) return 0;
  const auto is_new = [&](const std::string& check) {
    return std::ranges::none_of(kept, [&](const KeptCall& one) { return has(one.concluded, check); });
  };
  const auto is_escaped = [&](const std::string& id) {
    return !has(candidate.faults, id) &&
           std::ranges::all_of(kept, [&](const KeptCall& one) { return has(one.faults, id); });
  };
  std::set<std::string> traits = traits_of(candidate.call);
  for (const KeptCall& one : kept) {
    for (const std::string& trait : traits_of(one.call)) traits.erase(trait);
  }
  return std::ssize(traits) + std::ranges::count_if(candidate.concluded, is_new) +
         (kept.empty() ? 0 : std::ranges::count_if(kept.front().faults, is_escaped));
}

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
  OperatorResult part = executor.check(kept.call, {.promise = Promise::Baseline, .recorded = kept.results});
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

std::vector<KeptCall> worth_keeping(std::vector<KeptCall> kept, std::vector<KeptCall> candidates) {
  const auto worth = [&](const KeptCall& one) {
    return std::tuple(news_in(one, kept), -std::ssize(one.faults),
                      !has_any(one.call.invented, kUnusualChanges), one.dtypes.size(),
                      -std::max<std::int64_t>(element_count(one.call), 64));
  };
  while (kept.size() < kMostKept && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, worth);
    if (news_in(*best, kept) == 0) break;
    kept.push_back(std::move(*best));
    candidates.erase(best);
  }
  return kept;
}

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
