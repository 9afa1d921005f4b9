// The `backward` and `double-backward` checks.
#include <algorithm>

#include "checker/compliance/compliance.h"
#include "checker/compliance/experiment.h"
#include "checker/compliance/obstacles.h"
#include "checker/compliance/second_order.h"
#include "checker/core/autodiff.h"

namespace opvet {
namespace {

constexpr std::size_t kMostDoubleBackwardChoices = 4;

bool any_defined(const Tensors& tensors) { return std::ranges::any_of(tensors, &at::Tensor::defined); }

/// The plain backward pass, or why there is none.
struct PlainBackward {
  explicit PlainBackward(const Trial& trial) : slots(trial.differentiated()) {
    obstacle = nothing_to_differentiate(trial);
    if (obstacle) return;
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

  Experiment experiment(const Trial& trial, decltype(Experiment::check) check) const {
    Experiment made{check};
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

/// A graph that serves each following choice which agrees on the candidates that it was recorded from.
class KeptGraph {
 public:
  explicit KeptGraph(std::size_t candidates) : candidates_(candidates) {}

  void reset() { choice_.reset(); }

  /// The plain run's graph is that of the choices which wrap none of the candidates.
  void start_from(Graph plain) {
    graph_ = std::move(plain);
    choice_.emplace(candidates_, '0');
  }

  template <class F>
  const Graph& get(Dealer& dealer, const F& record) {
    Choice choice = dealer.choice().substr(0, candidates_);
    if (choice == choice_) {
      dealer.skip(candidates_);
      dealer.watch().restore(violations_);
    } else {
      reset();
      graph_ = record();
      violations_ = dealer.watch().violations();
      choice_ = std::move(choice);
    }
    return graph_;
  }

 private:
  std::size_t candidates_;
  std::optional<Choice> choice_;
  Graph graph_;
  std::vector<Violation> violations_;
};

KeptGraph keep_for_inputs(const Experiment& experiment) {
  const auto later = std::ranges::count(experiment.candidates, Candidate::Role::Later, &Candidate::role);
  return KeptGraph(experiment.candidates.size() - static_cast<std::size_t>(later));
}

const Graph& forward_pass(const Trial& trial, const PlainBackward& plain, KeptGraph& kept, Dealer& dealer) {
  const Graph& graph =
      kept.get(dealer, [&] { return record_graph(trial, dealer.inputs(trial), plain.slots); });
  expect_outputs(graph, plain.incoming);
  return graph;
}

}  // namespace

Graph record_gradients(const Trial& trial, const Graph& first, const Tensors& incoming) {
  Graph second{first.leaves};
  for (const at::Tensor& gradient : incoming) second.leaves.emplace_back(gradient).set_requires_grad(true);
  second.outputs.tensors = gradients(trial, first, incoming, /*create_graph=*/true);
  for (std::size_t i = 0; i < second.outputs.tensors.size(); ++i) {
    const at::Tensor& gradient = second.outputs.tensors[i];
    if (gradient.defined() && gradient.requires_grad()) second.differentiable.push_back(i);
  }
  return second;
}

Outcome check_backward(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainBackward>();
  if (plain.obstacle) return *plain.obstacle;
  Experiment experiment = plain.experiment(trial, check_backward);
  experiment.expected = {plain.graph.outputs, plain.expected};
  for (const std::size_t slot : plain.slots)
    experiment.derivative_names.push_back("gradient of " + trial.slots()[slot].name);
  KeptGraph kept = keep_for_inputs(experiment);
  experiment.reset = [&] { kept.reset(); };
  experiment.execute = [&](Dealer& dealer) {
    const Graph& graph = forward_pass(trial, plain, kept, dealer);
    return Results{graph.outputs, gradients(trial, graph, dealer.copies(plain.incoming))};
  };
  return run_experiment(trial, experiment, make_choices(experiment.candidates, trial.seed()), result);
}

Outcome check_double_backward(const Trial& trial, OperatorResult& result) {
  const auto& plain = trial.shared<PlainBackward>();
  if (plain.obstacle) return *plain.obstacle;
  Experiment experiment = plain.experiment(trial, check_double_backward);
  KeptGraph kept_forward = keep_for_inputs(experiment);
  KeptGraph kept_backward(experiment.candidates.size());
  Tensors outer;
  try {
    Graph first = record_graph(trial, trial.arguments().fresh(), plain.slots);
    Graph second = record_gradients(trial, first, fresh_copies(plain.incoming));
    outer = random_gradients(trial, second);
    if (!outer.empty()) experiment.expected.derivatives = gradients(trial, second, fresh_copies(outer));
    for (std::size_t i = 0; i < outer.size(); ++i) {
      experiment.add(outer[i],
                     "grad of the gradient of " + trial.slots()[plain.slots[second.differentiable[i]]].name,
                     Candidate::Role::Later);
    }
    kept_forward.start_from(std::move(first));
    kept_backward.start_from(std::move(second));
  } catch (const std::exception&) {
    return plain_run_failed("double backward");
  }
  if (!any_defined(experiment.expected.derivatives))
    return Outcome::not_applicable("the gradients are not differentiable");
  for (const std::size_t slot : plain.slots)
    experiment.derivative_names.push_back("second gradient of " + trial.slots()[slot].name);
  experiment.derivative_names.resize(experiment.expected.derivatives.size(),
                                     "second gradient of an incoming gradient");
  experiment.reset = [&] {
    kept_forward.reset();
    kept_backward.reset();
  };
  experiment.execute = [&](Dealer& dealer) {
    const Graph& second = kept_backward.get(dealer, [&] {
      const Graph& first = forward_pass(trial, plain, kept_forward, dealer);
      return record_gradients(trial, first, dealer.copies(plain.incoming));
    });
    expect_outputs(second, outer);
    return Results{{}, gradients(trial, second, dealer.copies(outer))};
  };
  Choices choices = make_choices(experiment.candidates, trial.seed(), kMostDoubleBackwardChoices);
  choices.list.erase(choices.list.begin());  // It wraps nothing.
  return run_experiment(trial, experiment, choices, result);
}

}  // namespace opvet
