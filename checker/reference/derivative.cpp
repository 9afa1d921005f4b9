#include "checker/reference/derivative.h"

#include <ATen/ops/real.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <set>

#include "checker/core/registrations.h"
#include "checker/reference/numbers.h"
#include "model/random.h"

namespace opvet {
namespace {

using torch::autograd::Node;

/// What backward says for an operator of `torch.library.custom_op` without `register_autograd`.
constexpr std::string_view kNoFormula = "no autograd formula was registered";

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
  return node->next_edge(0).function.get() == accumulator_of(graph.leaves[leaf - slots.begin()]) &&
         is_dense(original) && to_numbers(graph.outputs.tensors[output]) != to_numbers(original);
}

}  // namespace

bool has_tangent(const Duals& duals) { return std::ranges::any_of(duals.tangents, &at::Tensor::defined); }

bool has_forward_formula(const Trial& trial, const Indices& slots) {
  try {
    return has_tangent(
        run_forward_ad(trial, trial.arguments().fresh(), slots, random_tangents(trial, slots)));
  } catch (const std::exception&) {
    return false;
  }
}

Derivative::Derivative(const Trial& trial) {
  Indices slots = trial.differentiated();
  std::erase_if(slots, [&](std::size_t slot) {
    return !trial.subject().claims.argument(argument_name(trial, slot)).differentiable;
  });
  if (slots.empty()) {
    reason_ = "no argument is differentiable";
    return;
  }
  Graph graph;
  try {
    graph = record_graph(trial, trial.arguments().fresh(), slots);
  } catch (const std::exception&) {
    reason_ = "the operator refuses arguments that require grad: " + describe_exception().message;
    return;
  }
  read_graph(trial, graph, slots);
  if (state_ == State::Runs) try_backward(trial, graph);
  for (std::size_t position = 0; position < outputs_.size(); ++position) {
    observed_.push_back(observe(position, graph.outputs.tensors[outputs_[position]].detach()));
    names_.push_back(opvet::output_name(graph.outputs.places[outputs_[position]], trial.slots()));
  }
}

void Derivative::read_graph(const Trial& trial, const Graph& graph, const Indices& slots) {
  std::size_t untracked = 0;
  for (const std::size_t output : graph.differentiable) {
    const Defined defined = output_claims(trial.subject(), graph.outputs.places[output]).defined;
    if (is_untracked_write(trial, graph, slots, output)) {
      ++untracked;
    } else if (defined != Defined::Opaque) {
      outputs_.push_back(output);
      squared_.push_back(defined == Defined::UpToSign && is_dense(graph.outputs.tensors[output]));
    }
  }
  const auto roots = roots_of(graph, outputs_);
  const auto nodes = nodes_behind(roots);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (nodes.contains(accumulator_of(graph.leaves[i]))) slots_.push_back(slots[i]);
  }

  const auto is_fallback = [](const Node* node) { return node->name().ends_with("WarnNotImplemented"); };
  state_ = State::Missing;
  if (!graph.differentiable.empty() && lacks_autograd_kernel(trial.subject())) {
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

void Derivative::try_backward(const Trial& trial, const Graph& graph) {
  const auto failure = backward_failure(trial, slots_);
  if (!failure) return;
  if (failure->message.find(kNoFormula) != std::string::npos) {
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
  if (squared_ != declared && !backward_failure(trial, slots_)) return;
  squared_ = declared;

  reason_ = failure->message;
  if (!is_refusal(*failure)) {
    state_ = State::Raises;
    return;
  }
  // A formula may be there for some arguments only.
  Indices implemented = slots_.size() > 1 ? slots_ : Indices{};
  std::erase_if(implemented, [&](std::size_t slot) { return backward_failure(trial, {slot}).has_value(); });
  if (implemented.empty()) {
    state_ = State::Absent;
  } else {
    slots_ = implemented;
  }
}

std::optional<Raised> Derivative::backward_failure(const Trial& trial, const Indices& slots) const {
  try {
    pull_back(trial, trial.arguments().fresh(), slots, random_incoming(trial.seed()));
    return std::nullopt;
  } catch (const std::exception&) {
    return describe_exception();
  }
}

at::Tensor Derivative::observe(std::size_t position, const at::Tensor& output) const {
  return squared_[position] ? at::real(output.conj().mul(output)) : output;
}

at::Tensor Derivative::observe_tangent(std::size_t position, const at::Tensor& output,
                                       const at::Tensor& tangent) const {
  return squared_[position] ? at::real(output.conj().mul(tangent)).mul(2) : tangent;
}

Tensors Derivative::pull_back(const Trial& trial, const Tensors& tensors, const Indices& slots,
                              const Incoming& incoming) const {
  Graph graph = record_graph(trial, tensors, slots);
  graph.differentiable.clear();
  Tensors given;
  for (std::size_t position = 0; position < outputs_.size(); ++position) {
    const at::Tensor& output = graph.outputs.tensors.at(outputs_[position]);
    if (!output.defined() || !output.requires_grad()) continue;
    const at::Tensor value = output.detach();
    const at::Tensor gradient = incoming(position, observe(position, value));
    if (!gradient.defined()) continue;
    graph.differentiable.push_back(outputs_[position]);
    given.push_back(squared_[position] ? value.mul(gradient).mul(2) : gradient);
  }
  return given.empty() ? Tensors(slots.size()) : gradients(trial, graph, given);
}

Derivative::Incoming Derivative::random_incoming(std::uint64_t seed) {
  return [seed](std::size_t position, const at::Tensor& output) {
    return is_dense(output) ? random_like(output, mix(seed, position)) : output.clone();
  };
}

}  // namespace opvet
