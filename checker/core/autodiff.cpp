#include "checker/core/autodiff.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include "checker/core/execution_scope.h"
#include "model/random.h"

namespace opvet {
namespace {

constexpr std::uint64_t kGradientStream = 1000;
constexpr std::uint64_t kTangentStream = 2000;

Outputs run_for_differentiation(const Trial& trial, const Tensors& tensors) {
  Outputs outputs = trial.run(tensors);
  if (!trial.subject().before_differentiation) return outputs;
  const ExecutionScope scope(trial);
  const Tensors processed = trial.subject().before_differentiation(outputs.tensors);
  return collect_outputs({processed.begin(), processed.end()}, {}, {});
}

template <class T>
void fill_random(const at::Tensor& tensor, std::uint64_t seed) {
  Random random(seed);
  for (T& value : std::span(static_cast<T*>(tensor.mutable_data_ptr()), tensor.nbytes() / sizeof(T))) {
    const double signed_unit = (2 * random.unit()) - 1;
    value = static_cast<T>(signed_unit + (signed_unit < 0 ? -0.25 : 0.25));
  }
}

}  // namespace

std::vector<std::size_t> marked_slots(const std::vector<Slot>& slots) {
  std::vector<std::size_t> marked;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].requires_grad) marked.push_back(i);
  }
  return marked;
}

Graph record_graph(const Trial& trial, const Tensors& tensors, const std::vector<std::size_t>& slots) {
  Graph graph;
  for (const std::size_t slot : slots) graph.leaves.emplace_back(tensors[slot]).set_requires_grad(true);
  graph.outputs = run_for_differentiation(trial, tensors);
  for (std::size_t i = 0; i < graph.outputs.tensors.size(); ++i) {
    const at::Tensor& output = graph.outputs.tensors[i];
    if (output.defined() && output.requires_grad()) graph.differentiable.push_back(i);
  }
  return graph;
}

Tensors gradients(const Trial& trial, const Graph& graph, const Tensors& incoming, bool create_graph) {
  Tensors roots;
  for (const std::size_t output : graph.differentiable) roots.push_back(graph.outputs.tensors[output]);
  const ExecutionScope scope(trial);
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastCPU);
  // Not backward(), which would accumulate a wrapped gradient into a plain .grad.
  return torch::autograd::grad(roots, graph.leaves, incoming, /*retain_graph=*/true, create_graph,
                               /*allow_unused=*/true);
}

Tensors random_gradients(const Trial& trial, const Graph& graph) {
  Tensors incoming;
  for (const std::size_t index : graph.differentiable) {
    const at::Tensor& output = graph.outputs.tensors[index];
    const at::Tensor dense = random_like(output, mix(trial.seed(), kGradientStream + index));
    incoming.push_back(output.is_mkldnn() ? dense.to_mkldnn() : dense);
  }
  return incoming;
}

Duals run_forward_ad(const Trial& trial, Tensors tensors, const std::vector<std::size_t>& slots,
                     const Tensors& tangents) {
  const std::uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const auto leaver = c10::make_scope_exit([&] { torch::autograd::forward_ad::exit_dual_level(level); });
  for (std::size_t i = 0; i < slots.size(); ++i)
    tensors[slots[i]]._set_fw_grad(tangents[i], level, /*is_inplace_op=*/false);
  Duals duals{run_for_differentiation(trial, tensors)};
  for (const at::Tensor& primal : duals.primals.tensors)
    duals.tangents.push_back(primal.defined() ? primal._fw_grad(level) : at::Tensor());
  return duals;
}

Tensors random_tangents(const Trial& trial, const std::vector<std::size_t>& slots) {
  Tensors tangents;
  for (const std::size_t slot : slots) {
    tangents.push_back(
        random_like(trial.arguments().originals()[slot], mix(trial.seed(), kTangentStream + slot)));
  }
  return tangents;
}

at::Tensor random_like(const at::Tensor& tensor, std::uint64_t seed) {
  const bool single = c10::toRealValueType(tensor.scalar_type()) == c10::kFloat;
  const c10::ScalarType part = single ? c10::kFloat : c10::kDouble;
  const at::Tensor values(
      at::detail::empty_cpu(tensor.sizes(), tensor.is_complex() ? c10::toComplexType(part) : part));
  if (single) {
    fill_random<float>(values, seed);
  } else {
    fill_random<double>(values, seed);
  }
  return values.scalar_type() == tensor.scalar_type() ? values : values.to(tensor.scalar_type());
}

}  // namespace opvet
