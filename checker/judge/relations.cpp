#include "checker/judge/relations.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace opvet {
namespace {

/// `spoiled` are the rules that it explains. It also explains whatever is flaky.
void let_explain(Rule rule, const RuleSet& spoiled, OperatorResult& result) {
  const auto explains = [&](const Finding& finding) {
    return finding.rule == rule && finding.severity == Severity::Error &&
           finding.concerns != kConcernsThreads;
  };
  if (std::ranges::none_of(result.findings, explains)) return;
  std::erase_if(result.findings, [&](const Finding& finding) {
    const bool is_explained = finding.rule != rule && finding.symptom == Symptom::WrongValues &&
                              (finding.flaky || spoiled.has(finding.rule));
    if (const auto check = result.checks.find(finding.check); is_explained && check != result.checks.end())
      check->second = {Status::Inconclusive, 0,
                       fmt::format("its results are unsteady, as {} shows", name_of(rule))};
    return is_explained;
  });
}

/// One slip may break several rules: at one line, or against both of the standards for values.
bool is_same_slip(const Finding& one, const Finding& other) {
  if (one.rule == Rule::ValuesReference && other.rule == Rule::ValuesPrecision)
    return one.concerns == other.concerns;
  return one.placed == Placed::AtFault && other.placed == Placed::AtFault && one.location.line != 0 &&
         one.location == other.location && one.rule < other.rule;
}

void join_slips(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const auto first =
        std::ranges::find_if(findings, [&](const Finding& one) { return is_same_slip(one, finding); });
    if (first != findings.end() && finding.shared_cause_id.empty())
      finding.shared_cause_id = first->cause_id();
  }
}

/// Gives the effects that name this finding's id its cause, and says in its message what the first is.
void join_effects(Finding& cause, std::vector<Finding>& findings) {
  bool is_first = true;
  for (Finding& effect : findings) {
    if (effect.shared_cause_id != cause.id()) continue;
    effect.shared_cause_id = cause.cause_id();
    const std::string how = ", so it" + effect.message.substr(effect.op.size());
    if (std::exchange(is_first, false) && !cause.message.ends_with(how)) cause.message += how;
  }
}

}  // namespace

const Waiver* waiver_of(const Claims& claims, const Finding& finding) {
  const auto waiver = std::ranges::find_if(claims.waivers, [&](const Waiver& one) {
    return one.rules.has(finding.rule) && (one.concerns.empty() || one.concerns == finding.concerns);
  });
  return waiver == claims.waivers.end() ? nullptr : &*waiver;
}

void drop_refuted(std::string_view check, OperatorResult& result) {
  const auto outcome = result.checks.find(std::string(check));
  if (outcome == result.checks.end()) return;
  std::erase_if(result.findings, [&](const Finding& finding) {
    const auto part = outcome->second.parts.find(finding.concerns);
    return finding.check == check && part != outcome->second.parts.end() && part->second.empty();
  });
}

void relate_findings(OperatorResult& result) {
  static const RuleSet kComparisons =
      RuleSet::parse({"composite/result", "backend/result", "values", "autograd/wrong", "autograd/second",
                      "schema/overlap", "layout/strided", "transform"});
  let_explain(
      Rule::StateHistory,
      kComparisons | RuleSet{Rule::StateNondeterministic, Rule::LayoutUninitialized, Rule::LayoutBounds},
      result);
  let_explain(Rule::StateNondeterministic, kComparisons | RuleSet{Rule::AutogradMutation}, result);
  std::ranges::sort(result.findings, {},
                    [](const Finding& finding) { return std::tie(finding.rule, finding.concerns); });
  for (Finding& finding : result.findings) join_effects(finding, result.findings);
  join_slips(result.findings);
}

}  // namespace opvet
