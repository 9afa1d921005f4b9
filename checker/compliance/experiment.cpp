#include "checker/compliance/experiment.h"

#include <fmt/format.h>

#include "checker/compliance/faults.h"
#include "checker/compliance/observation.h"

namespace opvet {

Outcome plain_run_failed(std::string_view what) {
  const Raised raised = describe_exception();
  if (raised.not_implemented) return Outcome::not_applicable(raised.message);
  return Outcome::unchecked(fmt::format("{} raises on plain tensors: {}", what, raised.message));
}

Outcome run_experiment(const Trial& trial, const Experiment& experiment, const Choices& choices,
                       OperatorResult& result) {
  if (experiment.candidates.empty()) {
    return trial.slots().empty()
               ? Outcome::not_applicable("the call has no tensor")
               : Outcome::unchecked("sparse, quantized and mkldnn tensors cannot be wrapped");
  }
  Faults faults(trial, experiment);
  Outcome outcome = Outcome::pass(std::ssize(choices.list));
  if (!choices.exhaustive) {
    outcome.reason = fmt::format("not exhaustive: {} seeded choices cover every pair of {} tensors",
                                 choices.list.size(), experiment.candidates.size());
  }
  for (const Choice& choice : choices.list) {
    Observation observation = observe(trial, experiment, choice, Detail::Fast);
    if (experiment.reset && (observation.raised || !observation.mismatches.empty())) {
      // What was kept may be spent: a backward formula may change its saved tensors.
      experiment.reset();
      observation = observe(trial, experiment, choice, Detail::Fast);
    }
    if (!observation.escaped.empty()) {
      const bool unseen = observation.went_on_after_escape || observation.raised;
      if (unseen) outcome.status = Status::Inconclusive;
      outcome.reason =
          fmt::format("a {} result cannot be wrapped, so {}", observation.escaped,
                      outcome.status == Status::Inconclusive ? "what was done with it went unseen"
                                                             : "it was compared as a plain tensor");
      observation.raised.reset();
    }
    faults.add(choice, observation);
  }
  faults.report(choices, result, outcome);
  return outcome;
}

}  // namespace opvet
