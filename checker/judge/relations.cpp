#include "checker/judge/relations.h"

#include <fmt/format.h>

#include <algorithm>

namespace opvet {
namespace {

/// `spoiled` are the rules that it explains. It also explains whatever is flaky.
void let_explain(Rule rule, const RuleSet& spoiled, OperatorResult& result) {
  const auto explains = [&](const Finding& finding) {
    return finding.rule == rule && finding.severity == Severity::Error && finding.concerns != "threads";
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

void say_how(Finding& cause, const std::vector<Finding>& findings) {
  const auto effect = std::ranges::find(findings, cause.cause_id(), &Finding::shared_cause_id);
  if (effect == findings.end()) return;
  const std::string how = ", so it" + effect->message.substr(effect->op.size());
  if (!cause.message.ends_with(how)) cause.message += how;
}

}  // namespace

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
  for (Finding& finding : result.findings) {
    if (finding.shared_cause_id.empty()) say_how(finding, result.findings);
  }
}

}  // namespace opvet
