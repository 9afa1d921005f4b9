#include "model/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/random.h"

namespace opvet {

std::string_view name_of(Status status) {
  switch (status) {
    case Status::NotApplicable: return "not-applicable";
    case Status::Inconclusive: return "inconclusive";
    case Status::Pass: return "pass";
    case Status::Fail: return "fail";
    default: return "unchecked";
  }
}

Status OperatorResult::status() const {
  if (std::ranges::count(findings, Severity::Error, &Finding::severity) != 0) return Status::Fail;
  const bool compared =
      std::ranges::any_of(checks, [](const auto& check) { return check.second.status >= Status::Pass; });
  return calls > 0 && compared ? Status::Pass : Status::Unchecked;
}

std::string OperatorResult::unchecked_reason() const {
  if (calls == 0) return reason.empty() ? "no call was accepted" : reason;
  const auto nearest =
      std::ranges::max_element(checks, {}, [](const auto& check) { return check.second.status; });
  if (nearest == checks.end()) return "no check was selected";
  return fmt::format("nothing was compared ({}: {})", nearest->first, nearest->second.reason);
}

bool Shard::owns(std::string_view op) const {
  return stable_hash(op) % static_cast<std::uint64_t>(count) == static_cast<std::uint64_t>(index - 1);
}

void merge(Outcome& into, const Outcome& part) {
  into.runs += part.runs;
  // A call on which the check could not decide stays visible beside one on which it passed.
  const Outcome& lesser = part.status > into.status ? into : part;
  const Outcome& greater = part.status > into.status ? part : into;
  const bool limits = lesser.status == greater.status ||
                      (lesser.status > Status::NotApplicable && greater.status >= Status::Pass);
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
  for (Waived& waived : part.waived) {
    if (std::ranges::find(into.waived, waived) == into.waived.end()) into.waived.push_back(std::move(waived));
  }
  merge(into.dtypes, std::move(part.dtypes));
  merge(into.fuzz, part.fuzz);
}

}  // namespace opvet
