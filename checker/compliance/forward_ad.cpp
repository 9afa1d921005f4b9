#include <algorithm>

#include "checker/compliance/compliance.h"
#include "checker/compliance/experiment.h"
#include "checker/compliance/obstacles.h"
#include "checker/core/autodiff.h"

namespace opvet {

Outcome check_forward_ad(const Trial& trial, OperatorResult& result) {
  if (const auto obstacle = nothing_to_differentiate(trial)) return *obstacle;
  const std::vector<std::size_t>& slots = trial.differentiated();
  const Tensors tangents = random_tangents(trial, slots);
  const auto run = [&](const Tensors& inputs, const Tensors& dealt) {
    Duals duals = run_forward_ad(trial, inputs, slots, dealt);
    return Results{std::move(duals.primals), std::move(duals.tangents)};
  };

  Experiment experiment{check_forward_ad};
  try {
    experiment.expected = run(trial.arguments().fresh(), fresh_copies(tangents));
  } catch (const std::exception&) {
    return plain_run_failed("forward AD");
  }
  if (std::ranges::none_of(experiment.expected.derivatives, &at::Tensor::defined))
    return Outcome::not_applicable("no output has a tangent");
  for (const Outputs::Place& place : experiment.expected.outputs.places) {
    experiment.derivative_names.push_back("tangent of " + output_name(place, trial.slots()));
  }
  experiment.add_inputs(trial);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = trial.slots()[slots[i]];
    experiment.add(tangents[i], "tangent of " + slot.name,
                   slot.written ? Candidate::Role::Written : Candidate::Role::Read);
  }
  experiment.execute = [&](Dealer& dealer) {
    const Tensors inputs = dealer.inputs(trial);
    return run(inputs, dealer.copies(tangents));
  };
  return run_experiment(trial, experiment, make_choices(experiment.candidates, trial.seed()), result);
}

}  // namespace opvet
