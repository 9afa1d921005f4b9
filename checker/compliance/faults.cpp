#include "checker/compliance/faults.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/core/retype.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSites = 12;
constexpr std::size_t kMostListedChoices = 32;
constexpr std::ptrdiff_t kLongestTrace = 12;
constexpr int kStabilityRuns = 3;

std::string describe(const Violation& violation) {
  switch (violation.rule) {
    case Rule::CompositeItem: return "reads the value of a wrapped tensor";
    case Rule::CompositeData: return "touches a wrapped tensor's memory directly";
    case Rule::CompositeResize: return "resizes a wrapped tensor";
    case Rule::CompositeSet: return "calls set_ with a wrapped tensor";
    case Rule::CompositeWrite: return "writes a wrapped tensor into a plain one";
    case Rule::CompositeMetadata:
      return fmt::format("changes a wrapped tensor's {} behind the dispatcher", violation.detail);
    default: return fmt::format("may branch on values, through {}", violation.offender);
  }
}

/// After these the run goes on with a repaired tensor, so a different result proves no second fault.
bool spoils_results(const Violation& violation) {
  return violation.rule == Rule::CompositeData || violation.rule == Rule::CompositeMetadata ||
         violation.rule == Rule::CompositeSet;
}

std::vector<Choice> simplest_first(std::vector<Choice> choices) {
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) { return std::ranges::count(choice, '1'); });
  if (choices.size() > kMostListedChoices) choices.resize(kMostListedChoices);
  return choices;
}

ChoiceGrid make_grid(const Experiment& experiment, const Choices& choices,
                     const std::vector<Choice>& failing) {
  ChoiceGrid grid;
  for (const Candidate& candidate : experiment.candidates) grid.tensors.push_back(candidate.name);
  std::ranges::set_difference(choices.list, failing, std::back_inserter(grid.passing));
  grid.passing = simplest_first(std::move(grid.passing));
  grid.failing = simplest_first(failing);
  grid.failing_count = std::ssize(failing);
  grid.total = std::ssize(choices.list);
  return grid;
}

Finding explained_by(Finding finding, const Violation& violation) {
  finding.location = blame(violation.backtrace);
  if (!violation.culprits.offender.empty()) finding.concerns = violation.culprits.offender;
  if (!violation.culprits.cause.empty()) finding.cause = violation.culprits.cause;
  // What came before the operator under test is opvet's own preparation.
  auto start = std::ranges::find(violation.trace, finding.op);
  start = start == violation.trace.end() ? violation.trace.begin() : start + 1;
  finding.trace.assign(
      std::max(start, violation.trace.end() - std::min(kLongestTrace, std::ssize(violation.trace))),
      violation.trace.end());
  return finding;
}

struct EarlierChecks {
  explicit EarlierChecks(const Trial& /*trial*/) {}
  bool results_differ = false;
};

}  // namespace

Faults::Fault& Faults::note(Rule rule, const std::string& concerns, const Choice& choice) {
  Fault& fault = faults_[{rule, concerns}];
  if (fault.failing.empty() || fault.failing.back() != choice) fault.failing.push_back(choice);
  return fault;
}

void Faults::add(const Choice& choice, const Observation& observation) {
  for (const Violation& violation : observation.violations) {
    Fault& fault = note(violation.rule, violation.offender, choice);
    fault.text = describe(violation);
    const bool known = std::ranges::any_of(
        fault.sites, [&](const auto& site) { return site.first.backtrace == violation.backtrace; });
    if (!known && fault.sites.size() < kMostSites) fault.sites.emplace_back(violation, choice);
  }
  if (std::ranges::any_of(observation.violations, spoils_results)) return;
  if (observation.raised)
    note(Rule::CompositeResult, {}, choice).text = "raises only when wrapped: " + observation.raised->message;
  for (const Mismatch& mismatch : observation.mismatches)
    note(Rule::CompositeResult, mismatch.concerns, choice);
}

Observation Faults::observe_afresh(const Choice& choice, Detail detail) const {
  if (experiment_.reset) experiment_.reset();
  return observe(trial_, experiment_, choice, detail);
}

void Faults::explain_violations(const Fault& fault, const Finding& drafted, OperatorResult& result) const {
  std::vector<Choice> revealing = {drafted.choices.failing.front()};
  for (const auto& [site, choice] : fault.sites) {
    if (std::ranges::count(revealing, choice) == 0) revealing.push_back(choice);
  }
  bool explained = false;
  for (const Choice& choice : revealing) {
    const Observation traced = observe_afresh(choice, Detail::Traced);
    for (const Violation& violation : traced.violations) {
      if (violation.rule != drafted.rule || violation.offender != drafted.concerns) continue;
      Finding finding = explained_by(drafted, violation);
      if (finding.rule == Rule::CompositeMetadata && !traced.raised) {
        // The change was noticed only at the next dispatched call. Its own line throws if metadata is frozen.
        const Observation frozen = observe_afresh(choice, Detail::Frozen);
        if (frozen.raised && !frozen.raised->location.empty()) finding.location = frozen.raised->location;
      }
      add_finding(result.findings, std::move(finding));
      explained = true;
    }
  }
  if (!explained) add_finding(result.findings, explained_by(drafted, fault.sites.front().first));
}

bool Faults::is_gone_in_double(const Finding& finding) const {
  const Context context{trial_.call().context.seed, Dtype::Float64};
  if (trial_.call().context == context) return false;
  const auto precise = trial_.variant(in_precision(trial_.values(), Dtype::Float64), context);
  if (!precise || !precise->accepted()) return false;
  OperatorResult result;
  const bool compared = experiment_.check(*precise, result).status == Status::Pass;
  return compared && std::ranges::count(result.findings, finding.id(), &Finding::id) == 0;
}

bool Faults::explain_result(const Choice& choice, Finding& finding, Outcome& outcome) const {
  bool stable = true;
  for (int run = 0; stable && run < kStabilityRuns; ++run) {
    const Observation plain = observe_afresh(Choice(choice.size(), '0'), Detail::Fast);
    stable = !plain.raised && plain.mismatches.empty();
  }
  const Observation again = observe_afresh(choice, Detail::Traced);
  const auto mismatch = std::ranges::find(again.mismatches, finding.concerns, &Mismatch::concerns);
  if (!stable || (finding.concerns.empty() ? !again.raised : mismatch == again.mismatches.end())) {
    outcome.status = Status::Inconclusive;
    outcome.reason = "its results differ from run to run, even with the same seed";
    return false;
  }
  if (again.raised) {
    finding.location = again.raised->location;
    return true;
  }
  // The branch for subclasses often computes in another order.
  if (again.mismatches_are_slight && is_gone_in_double(finding)) {
    outcome.reason = "wrapped results are rounded differently, and agree in float64";
    return false;
  }
  finding.message = fmt::format("{} gives another result when wrapped: {}", finding.op, mismatch->text);
  return true;
}

Finding Faults::draft(Rule rule, const std::string& concerns, const Fault& fault,
                      const Choices& choices) const {
  Finding finding = trial_.finding(rule, concerns, fault.text);
  finding.choices = make_grid(experiment_, choices, fault.failing);
  const Choice& simplest = finding.choices.failing.front();
  for (std::size_t i = 0; i < simplest.size(); ++i) {
    const Candidate& candidate = experiment_.candidates[i];
    if (simplest[i] == '1' && candidate.role != Candidate::Role::Mode)
      finding.wrapped.push_back(candidate.name);
  }
  return finding;
}

void Faults::report(const Choices& choices, OperatorResult& result, Outcome& outcome) const {
  bool& results_differ = trial_.shared<EarlierChecks>().results_differ;
  const bool differed_before = results_differ;
  for (const auto& [key, fault] : faults_) {
    const auto& [rule, concerns] = key;
    if (!trial_.wants(rule)) continue;
    Finding finding = draft(rule, concerns, fault, choices);
    if (rule != Rule::CompositeResult) {
      explain_violations(fault, finding, result);
    } else if (differed_before && (concerns.empty() || concerns.starts_with("second"))) {
      outcome.status = Status::Inconclusive;
      outcome.reason = "it builds on wrapped results that an earlier check found to differ";
    } else if (explain_result(finding.choices.failing.front(), finding, outcome)) {
      results_differ = true;
      add_finding(result.findings, std::move(finding));
    }
  }
}

}  // namespace opvet
