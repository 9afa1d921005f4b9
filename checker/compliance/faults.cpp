#include "checker/compliance/faults.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/core/precision.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSites = 12;
constexpr std::size_t kMostListedChoices = 32;
constexpr std::size_t kLongestTrace = 12;
constexpr int kStabilityRuns = 3;

std::string describe(const Violation& violation) {
  switch (violation.rule) {
    case Rule::CompositeItem: return "reads the value of a wrapped tensor";
    case Rule::CompositeData: return "touches a wrapped tensor's memory directly";
    case Rule::CompositeResize: return fmt::format("resizes a wrapped tensor through {}", violation.offender);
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
    const bool known =
        std::ranges::find(fault.sites, violation.backtrace, &Violation::backtrace) != fault.sites.end();
    if (!known && fault.sites.size() < kMostSites) fault.sites.push_back(violation);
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

void Faults::explain_violation(const Fault& fault, const Choice& choice, Finding& finding) const {
  const Observation traced = observe_afresh(choice, Detail::Traced);
  const auto again = std::ranges::find_if(traced.violations, [&](const Violation& violation) {
    return violation.rule == finding.rule && violation.offender == finding.concerns;
  });
  const Violation& witness = again != traced.violations.end() ? *again : fault.sites.front();
  finding.location = blame(witness.backtrace);
  if (!witness.cause.empty()) finding.cause = witness.cause;
  finding.trace = witness.trace;
  if (!finding.trace.empty() && finding.trace.front() == finding.op)
    finding.trace.erase(finding.trace.begin());
  if (finding.trace.size() > kLongestTrace)
    finding.trace.erase(finding.trace.begin(), finding.trace.end() - kLongestTrace);
  if (finding.rule == Rule::CompositeMetadata) {
    // The change was noticed only at the next dispatched call. Its own line throws if metadata is frozen.
    const Observation frozen = observe_afresh(choice, Detail::Frozen);
    if (frozen.raised && !traced.raised && !frozen.raised->location.empty())
      finding.location = frozen.raised->location;
    return;
  }
  for (const Violation& site : fault.sites) {
    const Location location = blame(site.backtrace);
    const bool known = location == finding.location || std::ranges::count(finding.other_sites, location) != 0;
    if (!known && !location.empty()) finding.other_sites.push_back(location);
  }
}

bool Faults::is_gone_in_double(const Finding& finding) const {
  const auto precise = in_double_precision(trial_);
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

void Faults::report(const Choices& choices, OperatorResult& result, Outcome& outcome) const {
  for (const auto& [key, fault] : faults_) {
    const auto& [rule, concerns] = key;
    if (!trial_.wants(rule)) continue;
    Finding finding = trial_.finding(rule, concerns, fault.text);
    finding.choices = make_grid(experiment_, choices, fault.failing);
    const Choice simplest = finding.choices.failing.front();
    for (std::size_t i = 0; i < simplest.size(); ++i) {
      if (simplest[i] == '1' && experiment_.candidates[i].role != Candidate::Role::Mode)
        finding.wrapped.push_back(experiment_.candidates[i].name);
    }
    if (rule != Rule::CompositeResult) {
      explain_violation(fault, simplest, finding);
    } else if (!explain_result(simplest, finding, outcome)) {
      continue;
    }
    add_finding(result.findings, std::move(finding));
  }
}

}  // namespace opvet
