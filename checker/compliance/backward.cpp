// The `backward` and `double-backward` checks.
#include <algorithm>

#include "checker/compliance/compliance.h"
#include "checker/compliance/experiment.h"
#include "checker/core/autodiff.h"

namespace opvet {
namespace {

constexpr std::size_t kMostDoubleBackwardChoices = 4;

bool any_defined(const Tensors& tensors) { return std::ranges::any_of(tensors, &at::Tensor::defined); }

/// The plain backward pass, or why there is none.
struct PlainBackward {
  explicit PlainBackward(const Trial& trial) : slots(trial.differentiated()) {
    if (slots.empty()) {
      obstacle = Outcome::not_applicable("no argument is differentiable");
      return;
    }
    try {
      graph = record_graph(trial, trial.arguments().fresh(), slots);
      incoming = random_gradients(trial, graph);
      if (!incoming.empty()) expected = gradients(trial, graph, fresh_copies(incoming));
      if (!any_defined(expected))
        obstacle = Outcome::not_applicable(incoming.empty() ? "no output requires grad"
                                                            : "no gradient reaches an argument");
    } catch (const std::exception&) {
      obstacle = plain_run_failed("backward");
    }
  }

  Experiment experiment(const Trial& trial) const {
    Experiment made;
    made.add_inputs(trial);
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      made.add(incoming[i],
               "grad of " + output_name(graph.outputs.places[graph.differentiable[i]], trial.slots()),
               Candidate::Role::Later);
    }
    return made;
  }

  std::vector<std::size_t> slots;
  Graph graph;
  Tensors incoming;
  Tensors expected;
  std::optional<Outcome> obstacle;
};

void expect_outputs(const Graph& graph, const Tensors& incoming) {
  TORCH_CHECK(graph.differentiable.size() == incoming.size(), graph.differentiable.size(),
              " outputs require grad, not ", incoming.size());
}

/// One forward pass serves all the choices of incoming gradients that follow it.
struct KeptForward {
  Choice inputs;
  Graph graph;
  std::vector<Violation> violations;
};

/// The first-order gradients as a graph over the inputs and the incoming gradients.
Graph record_backward(const Trial& trial, const PlainBackward& plain, const Tensors& inputs,
                      const Tensors& incoming) {
  const Graph first = record_graph(trial, inputs, plain.slots);
  expect_outputs(first, incoming);
  Graph second{first.leaves};
  for (const at::Tensor& gradient : incoming) second.leaves.emplace_back(gradient).set_requires_grad(true);
  second.outputs.tensors = gradients(trial, first, incoming, /*create_graph=*/true);
  for (std::size_t i = 0; i < second.outputs.tensors.size(); ++i) {
    const at::Tensor& gradient = second.outputs.tensors[i];
    if (gradient.defined() && gradient.requires_grad()) second.differentiable.push_back(i);
  }
  return second;
}

}  // namespace

Outcome check_backward(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainBackward>();
  if (plain.obstacle) return *plain.obstacle;
  Experiment experiment = plain.experiment(trial);
  experiment.expected = {plain.graph.outputs, plain.expected};
  for (const std::size_t slot : plain.slots)
    experiment.derivative_names.push_back("gradient of " + trial.slots()[slot].name);
  const std::size_t input_count =
      experiment.candidates.size() - static_cast<std::size_t>(std::ranges::count(
                                         experiment.candidates, Candidate::Role::Later, &Candidate::role));

  std::optional<KeptForward> kept;
  experiment.reset = [&] { kept.reset(); };
  experiment.execute = [&](Dealer& dealer) {
    const Choice inputs = dealer.choice().substr(0, input_count);
    if (kept && kept->inputs == inputs) {
      dealer.skip(input_count);
      dealer.watch().restore(kept->violations);
    } else {
      kept.reset();
      Graph graph = record_graph(trial, dealer.inputs(trial), plain.slots);
      kept = {inputs, std::move(graph), dealer.watch().violations()};
    }
    expect_outputs(kept->graph, plain.incoming);
    return Results{kept->graph.outputs, gradients(trial, kept->graph, dealer.copies(plain.incoming))};
  };
  return run_experiment(trial, experiment, make_choices(experiment.candidates, trial.seed()), result);
}

Outcome check_double_backward(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainBackward>();
  if (plain.obstacle) return *plain.obstacle;
  Experiment experiment = plain.experiment(trial);
  Tensors outer;
  try {
    const Graph second =
        record_backward(trial, plain, trial.arguments().fresh(), fresh_copies(plain.incoming));
    outer = random_gradients(trial, second);
    if (!outer.empty()) experiment.expected.derivatives = gradients(trial, second, fresh_copies(outer));
    for (std::size_t i = 0; i < outer.size(); ++i) {
      experiment.add(outer[i],
                     "grad of the gradient of " + trial.slots()[plain.slots[second.differentiable[i]]].name,
                     Candidate::Role::Later);
    }
  } catch (const std::exception&) {
    return plain_run_failed("double backward");
  }
  if (!any_defined(experiment.expected.derivatives))
    return Outcome::not_applicable("the gradients are not differentiable");
  for (const std::size_t slot : plain.slots)
    experiment.derivative_names.push_back("second gradient of " + trial.slots()[slot].name);
  experiment.derivative_names.resize(experiment.expected.derivatives.size(),
                                     "second gradient of an incoming gradient");
  experiment.execute = [&](Dealer& dealer) {
    const Tensors inputs = dealer.inputs(trial);
    const Graph second = record_backward(trial, plain, inputs, dealer.copies(plain.incoming));
    expect_outputs(second, outer);
    return Results{{}, gradients(trial, second, dealer.copies(outer))};
  };
  Choices choices = make_choices(experiment.candidates, trial.seed(), kMostDoubleBackwardChoices);
  choices.list.erase(choices.list.begin());  // It wraps nothing.
  return run_experiment(trial, experiment, choices, result);
}

}  // namespace opvet
