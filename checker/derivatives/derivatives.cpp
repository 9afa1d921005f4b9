#include "checker/derivatives/derivatives.h"

#include <ATen/ops/real.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <set>

#include "checker/compare/numbers.h"

namespace opvet {
namespace {

using torch::autograd::Node;

/// An output that is itself a leaf has a node only while its edge is held.
torch::autograd::edge_list roots_of(const Graph& graph, const Indices& outputs) {
  torch::autograd::edge_list roots;
  for (const std::size_t output : outputs)
    roots.push_back(torch::autograd::impl::gradient_edge(graph.outputs.tensors[output]));
  return roots;
}

std::set<const Node*> nodes_behind(const torch::autograd::edge_list& roots) {
  std::set<const Node*> seen;
  std::vector<const Node*> pending;
  for (const auto& root : roots) pending.push_back(root.function.get());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    for (const auto& edge : node->next_edges()) pending.push_back(edge.function.get());
  }
  return seen;
}

const Node* accumulator_of(const at::Tensor& leaf) {
  return torch::autograd::impl::try_get_grad_accumulator(leaf).get();
}

/// A written argument that still has the history of the copy that was passed in: autograd didn't see the
/// write.
bool is_untracked_write(const Trial& trial, const Graph& graph, const Indices& slots, std::size_t output) {
  if (graph.outputs.places[output].slot < 0) return false;
  const auto slot = static_cast<std::size_t>(graph.outputs.places[output].slot);
  const auto leaf = std::ranges::find(slots, slot);
  const auto& node = graph.outputs.tensors[output].grad_fn();
  if (leaf == slots.end() || !node || node->num_outputs() != 1) return false;
  const at::Tensor& original = trial.arguments().originals()[slot];
  if (node->next_edge(0).function.get() != accumulator_of(graph.leaves[leaf - slots.begin()])) return false;
  // A composite may have had nothing to write. A kernel may have written the values that were there.
  return (!trial.subject().is_traced_through() && node->name() == "CloneBackward0") ||
         (is_dense(original) && to_numbers(graph.outputs.tensors[output]) != to_numbers(original));
}

bool can_require_grad(const Trial& trial, std::size_t slot) {
  const Dtype dtype = trial.tensor(slot).dtype;
  return is_inexact(dtype) && trial.subject().claims.argument(trial.argument_name(slot)).differentiable;
}

Indices candidates_of(const Trial& trial) {
  Indices slots = trial.marked();
  // A Module marks its parameters itself, which says nothing of the caller's arguments.
  const auto is_held = [&](std::size_t slot) { return trial.slots()[slot].is_held; };
  const bool implied = std::ranges::all_of(slots, is_held) && trial.settings().variants &&
                       std::ranges::none_of(trial.slots(), &Slot::is_out);
  for (std::size_t slot = 0; implied && slot < trial.slots().size(); ++slot) {
    if (size_of(trial.tensor(slot).dtype) > 1 && !is_held(slot)) slots.push_back(slot);
  }
  std::ranges::sort(slots);
  std::erase_if(slots, [&](std::size_t slot) { return !can_require_grad(trial, slot); });
  return slots;
}

/// A forward pass may turn down an argument that requires grad with any check.
bool refuses_grad(const Trial& trial, const Attempt<Graph>& graph) {
  return !graph && (is_refusal(graph.raised(), trial.info()) || is_on_purpose(graph.raised(), trial.info()));
}

}  // namespace

const Derivatives& derivatives(const Trial& trial) {
  if (!trial.derivatives_)
    trial.derivatives_ =
        std::make_shared<const Derivatives>(trial, trial.accepted() ? candidates_of(trial) : Indices{});
  return *trial.derivatives_;
}

Derivatives derivatives_like(const Trial& variant, const Trial& base) {
  if (&variant == &base) return derivatives(base);
  Indices slots = derivatives(base).tangent_slots();
  std::erase_if(slots, [&](std::size_t slot) { return !can_require_grad(variant, slot); });
  return {variant,
          candidates_of(base).empty() || !base.accepted() ? candidates_of(variant) : std::move(slots)};
}

bool has_node(const Graph& graph, std::string_view ending) {
  const auto roots = roots_of(graph, graph.differentiable);
  return std::ranges::any_of(nodes_behind(roots),
                             [&](const Node* node) { return node->name().ends_with(ending); });
}

bool has_tangents(const Trial& trial) {
  const Indices& slots = derivatives(trial).slots();
  const auto duals = can_have_tangents(trial, slots) ? push_forward(trial, slots) : Raised{};
  return duals && duals->has_tangent();
}

Attempt<Duals> push_forward(const Trial& trial, const Indices& slots) {
  return push_forward(trial, trial.arguments().fresh(), slots, random_tangents(trial, slots));
}

Derivatives::Derivatives(const Trial& trial, Indices candidates) {
  const std::optional<Graph> graph = record(trial, candidates);
  if (!graph) return;
  if (std::ranges::any_of(graph->outputs.tensors,
                          [](const at::Tensor& output) { return is_inexact(output); }))
    recorded_ = candidates;
  read_graph(trial, *graph, candidates);
  if (state_ == State::Runs) try_backward(trial, *graph);
  for (std::size_t position = 0; position < outputs_.size(); ++position) {
    observed_.push_back(observe(position, graph->outputs.tensors[outputs_[position]].detach()));
    names_.push_back(opvet::output_name(graph->outputs.places[outputs_[position]], trial.slots()));
  }
}

std::optional<Graph> Derivatives::record(const Trial& trial, Indices& candidates) {
  reason_ = "no argument is differentiable";
  if (candidates.empty()) return std::nullopt;
  const auto record_in = [&](const Indices& slots) {
    return record_graph(trial, trial.arguments().fresh(), slots);
  };
  Attempt<Graph> graph = record_in(candidates);
  if (refuses_grad(trial, graph) && candidates.size() > 1) {
    std::erase_if(candidates, [&](std::size_t slot) { return refuses_grad(trial, record_in({slot})); });
    if (!candidates.empty()) graph = record_in(candidates);
  }
  if (graph) return std::move(*graph);
  raised_ = graph.raised();
  reason_ = "the operator refuses arguments that require grad: " + raised_->message;
  if (refuses_grad(trial, graph)) return std::nullopt;
  state_ = State::Raises;
  reason_ = "it raises when its arguments require grad: " + raised_->message;
  slots_ = candidates;
  return std::nullopt;
}

void Derivatives::read_graph(const Trial& trial, const Graph& graph, const Indices& slots) {
  std::size_t untracked = 0;
  for (const std::size_t output : graph.differentiable) {
    const Defined defined = output_claims(trial.subject(), graph.outputs.places[output]).defined;
    if (is_untracked_write(trial, graph, slots, output)) {
      ++untracked;
    } else if (defined != Defined::Opaque) {
      outputs_.push_back(output);
      // PyTorch cannot multiply in float8.
      const at::Tensor& tensor = graph.outputs.tensors[output];
      squared_.push_back(defined == Defined::UpToSign && is_dense(tensor) && tensor.element_size() > 1);
    }
  }
  const auto roots = roots_of(graph, outputs_);
  const auto nodes = nodes_behind(roots);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (nodes.contains(accumulator_of(graph.leaves[i]))) slots_.push_back(slots[i]);
  }

  const auto is_fallback = [](const Node* node) { return node->name().ends_with("WarnNotImplemented"); };
  state_ = State::Missing;
  if (!graph.differentiable.empty() && trial.subject().lacks_autograd_kernel()) {
    reason_ = "no derivative is registered for it";
  } else if (untracked > 0 && untracked == graph.differentiable.size()) {
    reason_ = "autograd does not record its write";
  } else if (std::ranges::any_of(nodes, is_fallback)) {
    reason_ = "it calls an operator for which no derivative is registered";
  } else if (slots_.empty()) {
    state_ = State::Absent;
    reason_ = "no output requires grad";
  } else {
    state_ = State::Runs;
  }
}

void Derivatives::try_backward(const Trial& trial, const Graph& graph) {
  raised_ = pull_back(trial, graph, random_incoming(trial.seed())).failure();
  if (!raised_) return;
  if (is_about(*raised_, Topic::NoFormula)) {
    state_ = State::Missing;
    reason_ = "no backward formula is registered";
    return;
  }

  // Eigenvectors and singular vectors have an arbitrary phase, and their formulas reject a loss that depends
  // on it.
  const std::vector<bool> declared = squared_;
  for (std::size_t position = 0; position < outputs_.size(); ++position) {
    const at::Tensor& output = graph.outputs.tensors[outputs_[position]];
    if (output.is_complex() && is_dense(output)) squared_[position] = true;
  }
  if (squared_ != declared && !failure_of(trial, {.slots = slots_})) {
    raised_.reset();
    return;
  }
  squared_ = declared;

  if (!is_refusal(*raised_, trial.info())) {
    state_ = State::Raises;
    reason_ = "backward raises: " + raised_->message;
    return;
  }
  // A formula may be there for some arguments only.
  reason_ = raised_->message;
  Indices implemented = slots_.size() > 1 ? slots_ : Indices{};
  std::erase_if(implemented,
                [&](std::size_t slot) { return failure_of(trial, {.slots = {slot}}).has_value(); });
  if (implemented.empty() || failure_of(trial, {.slots = implemented})) {
    state_ = State::Absent;
  } else {
    slots_ = implemented;
  }
}

std::optional<Raised> Derivatives::failure_of(const Trial& trial, const Pass& pass) const {
  if (pass.forward) return push_forward(trial, pass.slots).failure();
  const auto incoming = [&](std::size_t position, const at::Tensor& output) {
    return pass.output.value_or(position) == position ? random_gradient(output, trial.seed(), position)
                                                      : at::Tensor();
  };
  return pull_back(trial, trial.arguments().fresh(), pass.slots, incoming).failure();
}

at::Tensor Derivatives::observe(std::size_t position, const at::Tensor& output) const {
  return squared_[position] ? at::real(output.conj().mul(output)) : output;
}

at::Tensor Derivatives::observe_tangent(std::size_t position, const at::Tensor& output,
                                        const at::Tensor& tangent) const {
  return squared_[position] ? at::real(output.conj().mul(tangent)).mul(2) : tangent;
}

Attempt<Tensors> Derivatives::pull_back(const Trial& trial, const Tensors& tensors, const Indices& slots,
                                        const Incoming& incoming) const {
  Attempt<Graph> graph = record_graph(trial, tensors, slots);
  if (!graph) return graph.raised();
  return pull_back(trial, std::move(*graph), incoming);
}

Attempt<Tensors> Derivatives::pull_back(const Trial& trial, Graph graph, const Incoming& incoming) const {
  graph.differentiable.clear();
  Tensors given;
  for (std::size_t position = 0; position < outputs_.size(); ++position) {
    if (outputs_[position] >= graph.outputs.tensors.size()) break;
    const at::Tensor& output = graph.outputs.tensors[outputs_[position]];
    if (!output.defined() || !output.requires_grad()) continue;
    const at::Tensor value = output.detach();
    const at::Tensor gradient = incoming(position, observe(position, value));
    if (!gradient.defined()) continue;
    graph.differentiable.push_back(outputs_[position]);
    given.push_back(squared_[position] ? value.mul(gradient).mul(2) : gradient);
  }
  if (given.empty()) return Tensors(graph.leaves.size());
  return gradients(trial, graph, given);
}

Attempt<Outputs> Derivatives::gradients_of(const Trial& trial, const Incoming& incoming) const {
  return gradients_of(trial, trial.arguments().fresh(), incoming ? incoming : random_incoming(trial.seed()));
}

Attempt<Outputs> Derivatives::gradients_of(const Trial& trial, const Tensors& tensors,
                                           const Incoming& incoming) const {
  return as_outputs(pull_back(trial, tensors, slots_, incoming));
}

Attempt<Outputs> Derivatives::gradients_across(const Trial& trial, const Trial& later) const {
  Attempt<Graph> graph = record_graph(trial, trial.arguments().fresh(), slots_);
  if (!graph) return graph.raised();
  return gradients_from(later, *graph, random_incoming(trial.seed()));
}

Attempt<Outputs> Derivatives::gradients_from(const Trial& trial, const Graph& graph,
                                             const Incoming& incoming) const {
  return as_outputs(pull_back(trial, graph, incoming ? incoming : random_incoming(trial.seed())));
}

Attempt<Outputs> Derivatives::results_and_gradients(const Trial& trial) const {
  Attempt<Graph> graph = record_graph(trial, trial.arguments().fresh(), slots_);
  if (!graph) return graph.raised();
  graph->is_kept = false;  // A compiled backward may take over the memory of what was saved.
  Outputs all = copy_of(graph->outputs);
  const Attempt<Outputs> pulled = gradients_from(trial, *graph);
  if (!pulled) return pulled.raised();
  for (std::size_t i = 0; i < pulled->tensors.size(); ++i) all.add(pulled->tensors[i], pulled->places[i]);
  return all;
}

Attempt<Outputs> Derivatives::as_outputs(const Attempt<Tensors>& pulled) const {
  if (!pulled) return pulled.raised();
  Outputs outputs;
  for (std::size_t i = 0; i < slots_.size(); ++i)
    outputs.add((*pulled)[i], {.slot = static_cast<int>(slots_[i]), .kind = Outputs::Kind::Gradient});
  return outputs;
}

Derivatives::Incoming Derivatives::random_incoming(std::uint64_t seed) {
  return [seed](std::size_t position, const at::Tensor& output) {
    return random_gradient(output, seed, position);
  };
}

}  // namespace opvet
