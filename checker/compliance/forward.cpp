// The `forward` and `mode` checks, which share their plain run.
#include "checker/compliance/compliance.h"
#include "checker/compliance/experiment.h"
#include "checker/core/autodiff.h"

namespace opvet {
namespace {

/// Composites take other paths when an argument requires grad, so the call's marks are kept where they can
/// be.
struct PlainForward {
  explicit PlainForward(const Trial& trial) : marked(marked_slots(trial.slots())) {
    try {
      if (!marked.empty()) outputs = run(trial, trial.arguments().fresh());
    } catch (const std::exception&) {
      marked.clear();
    }
    if (marked.empty()) outputs = trial.expected();
  }

  Outputs run(const Trial& trial, const Tensors& tensors) const {
    for (const std::size_t slot : marked) tensors[slot].set_requires_grad(true);
    return trial.run(tensors);
  }

  std::vector<std::size_t> marked;
  Outputs outputs;
};

}  // namespace

Outcome check_forward(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainForward>();
  Experiment experiment{.check = check_forward, .expected = {plain.outputs}};
  experiment.add_inputs(trial);
  experiment.execute = [&](Dealer& dealer) { return Results{plain.run(trial, dealer.inputs(trial))}; };
  return run_experiment(trial, experiment, make_choices(experiment.candidates, trial.seed()), result);
}

Outcome check_mode(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainForward>();
  Experiment experiment{.check = check_mode, .expected = {plain.outputs}};
  experiment.add_inputs(trial);
  experiment.candidates.push_back({"factory results", Candidate::Role::Mode});
  experiment.execute = [&](Dealer& dealer) {
    const Tensors inputs = dealer.inputs(trial);
    std::optional<WrapperMode> mode;
    if (dealer.choice().back() == '1') mode.emplace();
    return Results{plain.run(trial, inputs)};
  };
  return run_experiment(trial, experiment, {{Choice(experiment.candidates.size(), '1')}}, result);
}

}  // namespace opvet
