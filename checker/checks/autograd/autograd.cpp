// Whether derivatives exist and run, in the call's own dtypes. What they compute is the gradient check's job.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

using State = Derivatives::State;

/// Arguments and outputs are differentiated one at a time up to this many.
constexpr std::size_t kMostAlone = 6;

void report_missing(const Trial& trial, const Derivatives& analysis, Findings& findings) {
  // An operator that only updates its arguments, as an optimiser's step does, is called under no_grad.
  const bool only_writes =
      std::ranges::all_of(trial.expected().places, [](const auto& place) { return place.slot >= 0; });
  const bool asked_for = !trial.marked().empty() && !has_any(trial.call().invented, Invented::RequiresGrad);
  const bool is_loud = analysis.raised().has_value();
  const Fault fault{Rule::AutogradMissing, "", "has a result that requires grad, but " + analysis.reason(),
                    is_loud || (only_writes && !asked_for) ? Symptom::Harmless : Symptom::SilentlyLacks};
  derivative_fault(trial, analysis.slots(), fault, findings).cause_is_known =
      !trial.subject().is_traced_through();
  findings.compared();
}

void try_each_alone(const Trial& trial, const Derivatives& analysis, bool forward, Findings& findings) {
  if (!is_thorough(trial)) return;
  const Indices& slots = analysis.slots();
  for (std::size_t i = 0; slots.size() > 1 && i < std::min(slots.size(), kMostAlone); ++i) {
    const std::string when =
        fmt::format(" {} {} alone", forward ? "in" : "for", trial.slots()[slots[i]].name);
    try_pass(trial, analysis, {.forward = forward, .slots = {slots[i]}, .when = when}, findings);
  }
  const std::size_t outputs = forward ? 0 : analysis.outputs().size();
  for (std::size_t output = 0; outputs > 1 && output < std::min(outputs, kMostAlone); ++output) {
    const std::string when = fmt::format(" from {} alone", analysis.output_name(output));
    try_pass(trial, analysis, {.slots = slots, .output = output, .when = when}, findings);
  }
}

void try_forward_ad(const Trial& trial, const Derivatives& analysis, Findings& findings) {
  if (!can_have_tangents(trial, analysis.slots())) return;
  const Attempt<Duals> duals = push_forward(trial, analysis.slots());
  if (!duals)
    return report_failure(trial, analysis, {.forward = true, .slots = analysis.slots()}, duals.raised(),
                          findings);
  if (duals->has_tangent()) {
    findings.compared();
    return try_each_alone(trial, analysis, /*forward=*/true, findings);
  }
  findings
      .fault(trial, {Rule::AutogradNoTangent, "",
                     "has no forward formula, and forward AD silently gives its result no tangent"})
      .cause_is_known = true;
}

}  // namespace

void check_autograd(const Trial& trial, Findings& findings) {
  const Derivatives& analysis = derivatives(trial);
  switch (analysis.state()) {
    case State::Absent:
      findings.not_applicable(analysis.reason());
      if (analysis.raised()) report_refusal(trial, analysis.slots(), *analysis.raised(), findings);
      break;
    case State::Missing: report_missing(trial, analysis, findings); break;
    case State::Raises:
      report_failure(trial, analysis, {.slots = analysis.slots()}, *analysis.raised(), findings);
      break;
    case State::Runs: findings.compared(); try_each_alone(trial, analysis, /*forward=*/false, findings);
  }
  try_forward_ad(trial, analysis, findings);
}

}  // namespace opvet
