#include "checker/checks/composite/failing_choices.h"

#include <fmt/format.h>

#include <algorithm>

#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSites = 12;
constexpr std::size_t kMostListedChoices = 32;
constexpr std::ptrdiff_t kLongestTrace = 12;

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

ChoiceGrid make_grid(const Procedure& procedure, const Choices& choices, const std::vector<Choice>& failing) {
  ChoiceGrid grid;
  for (const Candidate& candidate : procedure.candidates) grid.tensors.push_back(candidate.name);
  std::ranges::set_difference(choices.list, failing, std::back_inserter(grid.passing));
  grid.passing = simplest_first(std::move(grid.passing));
  grid.failing = simplest_first(failing);
  grid.failing_count = std::ssize(failing);
  grid.total = std::ssize(choices.list);
  return grid;
}

/// What came before the operator under test is opvet's own preparation.
std::vector<std::string> trace_within(const std::string& op, const std::vector<std::string>& trace) {
  auto start = std::ranges::find(trace, op);
  start = start == trace.end() ? trace.begin() : start + 1;
  return {std::max(start, trace.end() - std::min(kLongestTrace, std::ssize(trace))), trace.end()};
}

}  // namespace

FailingChoices::Group& FailingChoices::note(Rule rule, const std::string& concerns, const Choice& choice) {
  Group& group = groups_[{rule, concerns}];
  if (group.failing.empty() || group.failing.back() != choice) group.failing.push_back(choice);
  return group;
}

void FailingChoices::add(const Choice& choice, const Observation& observation) {
  for (const Violation& violation : observation.violations) {
    Group& group = note(violation.rule, violation.offender, choice);
    const bool known = std::ranges::any_of(
        group.sites, [&](const auto& site) { return site.first.backtrace == violation.backtrace; });
    if (!known && group.sites.size() < kMostSites) group.sites.emplace_back(violation, choice);
  }
  if (std::ranges::any_of(observation.violations, spoils_results)) return;
  if (observation.raised) note(Rule::CompositeResult, {}, choice);
  for (const Mismatch& mismatch : observation.mismatches)
    note(Rule::CompositeResult, mismatch.concerns, choice);
}

Observation FailingChoices::observe_afresh(const Choice& choice, Detail detail) {
  procedure_.reset();
  return observe(procedure_, choice, detail);
}

Sighting& FailingChoices::add_fault(const Group& group, const Fault& fault, Findings& findings,
                                    std::optional<Raised> raised) const {
  Sighting& sighting = findings.fault(procedure_.trial, fault, std::move(raised));
  Finding& finding = sighting.finding;
  finding.choices = make_grid(procedure_, choices_, group.failing);
  const Choice& simplest = finding.choices.failing.front();
  for (std::size_t i = 0; i < simplest.size(); ++i) {
    const Candidate& candidate = procedure_.candidates[i];
    if (simplest[i] == '1' && candidate.use != Candidate::Use::Mode)
      finding.wrapped.push_back(candidate.name);
  }
  return sighting;
}

Sighting& FailingChoices::add_violation(const Group& group, const Violation& violation,
                                        Findings& findings) const {
  const auto& [offender, cause] = violation.culprits;
  Sighting& sighting = add_fault(
      group, {violation.rule, offender.empty() ? violation.offender : offender, describe(violation)},
      findings);
  // Memory or metadata that the author got at may come to light only within a later, innocent operator.
  sighting.cause_is_known =
      cause.find("::") == std::string::npos || cause == sighting.finding.op ||
      (violation.rule != Rule::CompositeData && violation.rule != Rule::CompositeMetadata);
  if (!cause.empty()) sighting.finding.cause = cause;
  sighting.finding.location = blame(violation.backtrace);
  sighting.finding.trace = trace_within(sighting.finding.op, violation.trace);
  return sighting;
}

void FailingChoices::explain_violations(const Group& group, Findings& findings) {
  const Violation& first = group.sites.front().first;
  std::vector<Choice> revealing = {simplest_first(group.failing).front()};
  for (const auto& [site, choice] : group.sites) {
    if (std::ranges::count(revealing, choice) == 0) revealing.push_back(choice);
  }
  bool explained = false;
  for (const Choice& choice : revealing) {
    const Observation traced = observe_afresh(choice, Detail::Traced);
    for (const Violation& violation : traced.violations) {
      if (violation.rule != first.rule || violation.offender != first.offender) continue;
      Finding& finding = add_violation(group, violation, findings).finding;
      explained = true;
      if (finding.rule != Rule::CompositeMetadata || traced.raised) continue;
      // The change was noticed only at the next dispatched call. Its own line throws if metadata is frozen.
      const Observation frozen = observe_afresh(choice, Detail::Frozen);
      const Location line = frozen.raised ? blame(frozen.raised->backtrace) : Location{};
      if (!line.empty()) finding.location = line;
    }
  }
  if (!explained) add_violation(group, first, findings);
}

Agreement::Kind FailingChoices::explain_results(const Group& group, const std::string& concerns,
                                                Findings& findings) {
  const Observer plain_run = [&](const Trial& trial) -> Attempt<Outputs> {
    Findings unheard;
    const std::unique_ptr<Procedure> again = trial.accepted() ? prepare_(trial, unheard) : nullptr;
    if (!again) return Raised{};
    return again->expected;
  };
  const Reference reference{procedure_.trial, procedure_.expected, plain_run};
  const Observation again = observe_afresh(simplest_first(group.failing).front(), Detail::Fast);
  if (concerns.empty() && again.raised && is_repeatable(reference)) {
    add_fault(
        group,
        {Rule::CompositeResult, "", "raises only when wrapped: " + again.raised->message, Symptom::Raises},
        findings, again.raised);
    return Agreement::Kind::Differs;
  }
  const Agreement agreement = agree(again.results, reference, Noise::Reordered);
  const auto mismatch = std::ranges::find(agreement.mismatches, concerns, &Mismatch::concerns);
  if (mismatch != agreement.mismatches.end()) {
    add_fault(group,
              {Rule::CompositeResult, concerns, "gives another result when wrapped: " + mismatch->text},
              findings);
  } else if (agreement.kind == Agreement::Kind::Same) {
    findings.undecided("its results differ between identical executions");
    return Agreement::Kind::Unrepeatable;
  } else if (!agreement.doubt.empty()) {
    findings.undecided(agreement.doubt);
  }
  return agreement.kind;
}

Agreement::Kind FailingChoices::report(Findings& findings) {
  Agreement::Kind worst = Agreement::Kind::Same;
  for (const auto& [key, group] : groups_) {
    const auto& [rule, concerns] = key;
    if (!procedure_.trial.wants(rule)) continue;
    if (rule == Rule::CompositeResult) {
      worst = std::max(worst, explain_results(group, concerns, findings));
    } else {
      explain_violations(group, findings);
    }
  }
  return worst;
}

}  // namespace opvet
