#include "checker/derivatives/passes.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "checker/variants/layouts.h"
#include "model/random.h"

namespace opvet {
namespace {

constexpr std::uint64_t kTangentStream = 2000;

template <class T>
void fill_random(const at::Tensor& tensor, std::uint64_t seed) {
  Random random(seed);
  for (T& value : std::span(static_cast<T*>(tensor.mutable_data_ptr()), tensor.nbytes() / sizeof(T))) {
    const double signed_unit = (2 * random.unit()) - 1;
    value = static_cast<T>(signed_unit + (signed_unit < 0 ? -0.25 : 0.25));
  }
}

/// A contiguous CPU tensor of the same shape and dtype, with seeded values in ±[0.25, 1.25).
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

Indices requiring_grad(const Tensors& tensors) {
  Indices found;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].defined() && tensors[i].requires_grad()) found.push_back(i);
  }
  return found;
}

Attempt<Tensors> run_backward(const Trial& trial, const Graph& graph, const Tensors& incoming,
                              bool create_graph) {
  Tensors roots;
  for (const std::size_t output : graph.differentiable) roots.push_back(graph.outputs.tensors[output]);
  return attempt(trial, [&] {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    // Not backward(), which would accumulate a wrapped gradient into a plain .grad.
    return torch::autograd::grad(roots, graph.leaves, incoming, graph.is_kept, create_graph,
                                 /*allow_unused=*/true);
  });
}

}  // namespace

Attempt<Graph> record_graph(const Trial& trial, const Tensors& tensors, const Indices& slots) {
  Graph graph;
  for (const std::size_t slot : slots) graph.leaves.emplace_back(tensors[slot]).set_requires_grad(true);
  Attempt<Outputs> outputs = execute(trial, tensors);
  if (!outputs) return outputs.raised();
  graph.outputs = std::move(*outputs);
  graph.differentiable = requiring_grad(graph.outputs.tensors);
  return graph;
}

Attempt<Tensors> gradients(const Trial& trial, const Graph& graph, const Tensors& incoming) {
  return run_backward(trial, graph, incoming, /*create_graph=*/false);
}

Attempt<Graph> record_gradients(const Trial& trial, const Graph& first, const Tensors& incoming) {
  Graph second{first.leaves};
  for (const at::Tensor& gradient : incoming) second.leaves.emplace_back(gradient).set_requires_grad(true);
  Attempt<Tensors> recorded = run_backward(trial, first, incoming, /*create_graph=*/true);
  if (!recorded) return recorded.raised();
  second.outputs.tensors = std::move(*recorded);
  second.differentiable = requiring_grad(second.outputs.tensors);
  return second;
}

at::Tensor random_gradient(const at::Tensor& output, std::uint64_t seed, std::size_t number) {
  return is_dense(output) ? random_like(output, mix(seed, number)) : output.detach().clone();
}

Tensors random_gradients(const Trial& trial, const Graph& graph) {
  Tensors incoming;
  for (const std::size_t output : graph.differentiable)
    incoming.push_back(random_gradient(graph.outputs.tensors[output], trial.seed(), incoming.size()));
  return incoming;
}

bool Duals::has_tangent() const { return std::ranges::any_of(tangents, &at::Tensor::defined); }

bool can_have_tangents(const Trial& trial, const Indices& slots) {
  return !slots.empty() && std::ranges::all_of(slots, [&](std::size_t slot) {
    return is_dense(trial.arguments().originals()[slot]) && !may_overlap(trial.tensor(slot));
  });
}

Attempt<Duals> push_forward(const Trial& trial, const Tensors& tensors, const Indices& slots,
                            const Tensors& tangents) {
  const std::uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const auto leaver = c10::make_scope_exit([&] { torch::autograd::forward_ad::exit_dual_level(level); });
  for (std::size_t i = 0; i < slots.size(); ++i)
    tensors[slots[i]]._set_fw_grad(tangents[i], level, /*is_inplace_op=*/false);
  Attempt<Outputs> primals = execute(trial, tensors);
  if (!primals) return primals.raised();
  // A view gets its tangent only when it is asked for it.
  return attempt(trial, [&] {
    Duals duals{std::move(*primals)};
    for (const at::Tensor& primal : duals.primals.tensors)
      duals.tangents.push_back(primal.defined() ? primal._fw_grad(level) : at::Tensor());
    return duals;
  });
}

Tensors random_tangents(const Trial& trial, const Indices& slots) {
  Tensors tangents;
  for (const std::size_t slot : slots) {
    tangents.push_back(
        random_like(trial.arguments().originals()[slot], mix(trial.seed(), kTangentStream + slot)));
  }
  return tangents;
}

}  // namespace opvet
