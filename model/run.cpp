#include "model/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/random.h"

namespace opvet {
namespace {

const Finding* fatal_finding(const OperatorResult& result) {
  const auto found = std::ranges::find_if(result.findings, [](const Finding& finding) {
    return finding.rule == Rule::RuntimeCrash || finding.rule == Rule::RuntimeTimeout;
  });
  return found == result.findings.end() ? nullptr : &*found;
}

std::string own_failure(const OperatorResult& result) {
  for (const auto& [name, outcome] : result.checks) {
    if (outcome.status == Status::Error) return fmt::format("opvet failed in {}: {}", name, outcome.reason);
  }
  return result.failure;
}

template <class T>
void add_new(std::vector<T>& into, std::vector<T> more) {
  for (T& item : more) {
    if (std::ranges::find(into, item) == into.end()) into.push_back(std::move(item));
  }
}

void merge(KeptCall& into, KeptCall part) {
  if (!part.call.op.empty()) into.call = std::move(part.call);
  add_new(into.concluded, std::move(part.concluded));
  add_new(into.faults, std::move(part.faults));
  add_new(into.dtypes, std::move(part.dtypes));
  if (!part.results.empty()) into.results = std::move(part.results);
  into.lapsed.merge(part.lapsed);
}

}  // namespace

std::string_view name_of(Status status) {
  switch (status) {
    case Status::NotApplicable: return "not-applicable";
    case Status::Inconclusive: return "inconclusive";
    case Status::Pass: return "pass";
    case Status::Fail: return "fail";
    case Status::Error: return "error";
    default: return "unchecked";
  }
}

Status OperatorResult::status() const {
  if (!own_failure(*this).empty()) return Status::Error;
  if (std::ranges::count(findings, Severity::Error, &Finding::severity) != 0) return Status::Fail;
  return compared_something() && fatal_finding(*this) == nullptr ? Status::Pass : Status::Unchecked;
}

bool OperatorResult::compared_something() const {
  return calls > 0 && std::ranges::any_of(checks, [](const auto& check) { return check.second.concluded(); });
}

std::string OperatorResult::status_reason() const {
  if (status() != Status::Unchecked) return own_failure(*this);
  if (calls == 0) return reason.empty() ? "no call was accepted" : reason;
  if (const Finding* fatal = fatal_finding(*this)) return "not a pass, as " + fatal->message;
  const auto nearest =
      std::ranges::max_element(checks, {}, [](const auto& check) { return check.second.status; });
  if (nearest == checks.end()) return "no check was selected";
  const auto has_that_reason = [&](const auto& check) {
    return check.second.reason == nearest->second.reason;
  };
  if (std::ranges::count_if(checks, has_that_reason) > 1)
    return "nothing was compared: " + nearest->second.reason;
  return fmt::format("nothing was compared ({}: {})", nearest->first, nearest->second.reason);
}

std::vector<std::string> OperatorResult::gaps() const {
  std::vector<std::string> names;
  for (const auto& [name, outcome] : checks) {
    if (outcome.is_open() && outcome.status != Status::Fail) names.push_back(name);
  }
  return names;
}

bool OperatorResult::is_partly_checked() const {
  const Status own = status();
  return (own == Status::Pass || own == Status::Fail) && !gaps().empty();
}

bool Shard::owns(std::string_view op) const {
  return stable_hash(op) % static_cast<std::uint64_t>(count) == static_cast<std::uint64_t>(index - 1);
}

void merge(Outcome& into, const Outcome& part) {
  into.runs += part.runs;
  add_new(into.errors, part.errors);
  for (const auto& [name, reason] : part.parts) {
    if (!into.parts.try_emplace(name, reason).second && reason.empty()) into.parts[name].clear();
  }
  // A call on which the check could not decide stays visible beside one on which it passed.
  const Outcome& lesser = part.status > into.status ? into : part;
  const Outcome& greater = part.status > into.status ? part : into;
  const bool limits = lesser.status == greater.status ||
                      (lesser.status > Status::NotApplicable && greater.status >= Status::Pass &&
                       lesser.reason != kNothingToCompare);
  if (greater.reason.empty() && limits && !lesser.reason.empty()) {
    into.reason =
        (lesser.status >= Status::Pass || lesser.status == greater.status ? "" : "not on every call: ") +
        lesser.reason;
  } else {
    into.reason = std::string(greater.reason);
  }
  into.status = greater.status;
}

void merge(FuzzStats& into, const FuzzStats& part) {
  into.cases += part.cases;
  into.accepted += part.accepted;
  into.replayed += part.replayed;
  into.seconds += part.seconds;
}

void merge(OperatorResult& into, OperatorResult part) {
  into.calls += part.calls;
  into.rejected += part.rejected;
  if (!part.reason.empty()) into.reason = std::move(part.reason);
  for (const auto& [name, outcome] : part.checks) {
    const auto [kept, added] = into.checks.try_emplace(name, outcome);
    if (!added) merge(kept->second, outcome);
  }
  for (Finding& finding : part.findings) add_finding(into.findings, std::move(finding));
  add_new(into.waived, std::move(part.waived));
  if (into.failure.empty()) into.failure = std::move(part.failure);
  add_new(into.notes, std::move(part.notes));
  merge(into.this_call, std::move(part.this_call));
  merge(into.dtypes, std::move(part.dtypes));
  merge(into.fuzz, part.fuzz);
}

void add_operator(Run& run, OperatorResult result) {
  add_new(run.notes, std::exchange(result.notes, {}));
  run.operators.push_back(std::move(result));
}

}  // namespace opvet
