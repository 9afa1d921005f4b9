// The `backward` and `double-backward` checks.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/composite/procedure.h"
#include "checker/derivatives/failure.h"

namespace opvet {
namespace {

using Kind = Outputs::Kind;

/// A graph that serves each following choice which agrees on the candidates that it was recorded from.
class KeptGraph {
 public:
  /// The plain run's graph is that of the choices which wrap none of the first `candidates`.
  void start_from(const Graph& plain, std::size_t candidates) {
    graph_ = plain;
    choice_.assign(candidates, '0');
  }

  bool reset() { return std::exchange(graph_, std::nullopt).has_value(); }

  /// `incoming` has a gradient for each output that must require grad.
  template <class F>
  Attempt<const Graph*> get(ChosenTensors& tensors, const Tensors& incoming, const F& record) {
    if (graph_ && tensors.choice().starts_with(choice_)) {
      tensors.skip_to(choice_.size());
      tensors.watch().restore(violations_);
    } else {
      reset();
      Attempt<Graph> graph = record();
      if (!graph) return graph.raised();
      graph_ = std::move(*graph);
      violations_ = tensors.watch().violations();
      choice_ = tensors.choice().substr(0, choice_.size());
    }
    if (graph_->differentiable.size() == incoming.size()) return &*graph_;
    return Raised{.message = fmt::format("{} outputs require grad, not {}", graph_->differentiable.size(),
                                         incoming.size())};
  }

 private:
  Choice choice_;
  std::optional<Graph> graph_;
  std::vector<Violation> violations_;
};

class Backward : public Procedure {
 public:
  explicit Backward(const Trial& trial) : Procedure(trial), slots_(derivatives(trial).slots()) {}

  virtual std::optional<Raised> run_plainly() {
    const Attempt<Graph> graph = record_plainly();
    if (!graph) return graph.raised();
    return add(gradients(trial, *graph, fresh_copies(incoming_)), Kind::Gradient, expected);
  }

  std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) override {
    const Attempt<const Graph*> graph = forward_pass(tensors);
    if (!graph) return graph.raised();
    results = (*graph)->outputs;
    return add(gradients(trial, **graph, tensors.copies(incoming_)), Kind::Gradient, results);
  }

  bool reset() override { return kept_forward_.reset(); }

 protected:
  Attempt<Graph> record_plainly() {
    Attempt<Graph> graph = record_graph(trial, trial.arguments().fresh(), slots_);
    if (!graph) return graph;
    if (graph->differentiable.empty()) return Raised{.message = "no output requires grad this time"};
    expected = graph->outputs;
    kept_forward_.start_from(*graph, candidates.size());
    incoming_ = random_gradients(trial, *graph);
    for (std::size_t i = 0; i < incoming_.size(); ++i) {
      add_candidate(incoming_[i],
                    "grad of " + output_name(expected.places[graph->differentiable[i]], trial.slots()),
                    Candidate::Use::Later);
    }
    return graph;
  }

  Attempt<const Graph*> forward_pass(ChosenTensors& tensors) {
    return kept_forward_.get(tensors, incoming_,
                             [&] { return record_graph(trial, tensors.inputs(trial), slots_); });
  }

  /// Those beyond the slots are of the incoming gradients.
  std::optional<Raised> add(const Attempt<Tensors>& gradients, Kind kind, Outputs& results) const {
    for (std::size_t i = 0; gradients && i < gradients->size(); ++i)
      results.add((*gradients)[i],
                  {.slot = i < slots_.size() ? static_cast<int>(slots_[i]) : -1, .kind = kind});
    return gradients.failure();
  }

  Indices slots_;
  Tensors incoming_;

 private:
  KeptGraph kept_forward_;
};

class DoubleBackward final : public Backward {
 public:
  using Backward::Backward;

  std::optional<Raised> run_plainly() override {
    const Attempt<Graph> first = record_plainly();
    if (!first) return first.raised();
    const Attempt<Graph> second = record_gradients(trial, *first, fresh_copies(incoming_));
    if (!second) return second.raised();
    add(second->outputs.tensors, Kind::Gradient, expected);
    kept_backward_.start_from(*second, candidates.size());
    outer_ = random_gradients(trial, *second);
    for (std::size_t i = 0; i < outer_.size(); ++i) {
      add_candidate(outer_[i],
                    "grad of the gradient of " + trial.slots()[slots_[second->differentiable[i]]].name,
                    Candidate::Use::Later);
    }
    if (outer_.empty()) return std::nullopt;
    return add(gradients(trial, *second, fresh_copies(outer_)), Kind::SecondGradient, expected);
  }

  Choices choices() const override {
    Choices all = make_choices(candidates, trial.seed(), kFewChoices);
    all.list.erase(all.list.begin());  // It wraps nothing.
    return all;
  }

  std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) override {
    const Attempt<const Graph*> first = forward_pass(tensors);
    if (!first) return first.raised();
    results = (*first)->outputs;
    const Attempt<const Graph*> second = kept_backward_.get(
        tensors, outer_, [&] { return record_gradients(trial, **first, tensors.copies(incoming_)); });
    if (!second) return second.raised();
    add((*second)->outputs.tensors, Kind::Gradient, results);
    return add(gradients(trial, **second, tensors.copies(outer_)), Kind::SecondGradient, results);
  }

  bool reset() override {
    kept_backward_.reset();
    return Backward::reset();
  }

 private:
  KeptGraph kept_backward_;
  Tensors outer_;
};

template <class T, Kind Last>
std::unique_ptr<Procedure> prepare(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return nullptr;
  auto procedure = std::make_unique<T>(trial);
  const bool first = Last == Kind::Gradient;
  if (const std::optional<Raised> raised = procedure->run_plainly()) {
    if (is_refusal(*raised, trial.info())) {
      findings.not_applicable(raised->message);
    } else {
      findings.skipped(
          fmt::format("{}backward raises on plain tensors: {}", first ? "" : "double ", raised->message));
    }
    return nullptr;
  }
  const Outputs& plain = procedure->expected;
  for (std::size_t i = 0; i < plain.tensors.size(); ++i) {
    if (plain.places[i].kind == Last && plain.tensors[i].defined()) return procedure;
  }
  findings.not_applicable(first ? "no gradient reaches an argument" : "the gradients are not differentiable");
  return nullptr;
}

}  // namespace

void check_backward(const Trial& trial, Findings& findings) {
  check_choices(trial, prepare<Backward, Kind::Gradient>, findings);
}

void check_double_backward(const Trial& trial, Findings& findings) {
  check_choices(trial, prepare<DoubleBackward, Kind::SecondGradient>, findings);
}

}  // namespace opvet
