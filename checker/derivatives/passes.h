// Executing a trial under backward and forward-mode differentiation.
#pragma once

#include <vector>

#include "checker/run/execute.h"

namespace opvet {

/// A forward pass, recorded.
struct Graph {
  Tensors leaves;  ///< One for each differentiated slot.
  Outputs outputs;
  Indices differentiable;  ///< The outputs that require grad.
  bool is_kept = true;     ///< It serves for more than one backward pass.
};

/// Makes `tensors[slot]` require grad for each of `slots`, and executes the trial.
Attempt<Graph> record_graph(const Trial& trial, const Tensors& tensors, const Indices& slots);

/// One gradient for each leaf, undefined if none reached it. `incoming` has one for each differentiable
/// output.
Attempt<Tensors> gradients(const Trial& trial, const Graph& graph, const Tensors& incoming);

/// The gradients of `first` as a graph of their own, over its leaves and the incoming gradients.
Attempt<Graph> record_gradients(const Trial& trial, const Graph& first, const Tensors& incoming);

/// A seeded incoming gradient for the output with this number among the differentiable ones.
at::Tensor random_gradient(const at::Tensor& output, std::uint64_t seed, std::size_t number);
Tensors random_gradients(const Trial& trial, const Graph& graph);

struct Duals {
  Outputs primals;
  Tensors tangents;  ///< One for each primal; undefined if it has none.

  bool has_tangent() const;
};

/// Whether PyTorch can give these slots tangents at all.
bool can_have_tangents(const Trial& trial, const Indices& slots);

/// Executes the trial with `tangents[i]` as the tangent of `tensors[slots[i]]`.
Attempt<Duals> push_forward(const Trial& trial, const Tensors& tensors, const Indices& slots,
                            const Tensors& tangents);

/// Seeded random tangents for the slots.
Tensors random_tangents(const Trial& trial, const Indices& slots);

}  // namespace opvet
