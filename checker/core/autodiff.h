// Running a trial under backward and forward-mode differentiation. All of these throw what libtorch throws.
#pragma once

#include <vector>

#include "checker/core/trial.h"

namespace opvet {

/// The slots that the call marks as requiring grad.
std::vector<std::size_t> marked_slots(const std::vector<Slot>& slots);

/// A forward pass, recorded.
struct Graph {
  Tensors leaves;                           ///< One for each differentiated slot.
  Outputs outputs;                          ///< After the subject's `before_differentiation`.
  std::vector<std::size_t> differentiable;  ///< The outputs that require grad.
};

/// Makes `tensors[slot]` require grad for each of `slots`, and runs the trial.
Graph record_graph(const Trial& trial, const Tensors& tensors, const std::vector<std::size_t>& slots);

/// One gradient for each leaf, undefined if none reached it. `incoming` has one for each differentiable
/// output. The graph is kept.
Tensors gradients(const Trial& trial, const Graph& graph, const Tensors& incoming, bool create_graph = false);

/// Seeded random incoming gradients for the graph.
Tensors random_gradients(const Trial& trial, const Graph& graph);

struct Duals {
  Outputs primals;   ///< After the subject's `before_differentiation`.
  Tensors tangents;  ///< One for each primal; undefined if it has none.
};

/// Runs the trial with `tangents[i]` as the tangent of `tensors[slots[i]]`.
Duals run_forward_ad(const Trial& trial, Tensors tensors, const std::vector<std::size_t>& slots,
                     const Tensors& tangents);

/// Seeded random tangents for the slots.
Tensors random_tangents(const Trial& trial, const std::vector<std::size_t>& slots);

/// A contiguous CPU tensor of the same shape and dtype, with seeded values in ±[0.25, 1.25).
at::Tensor random_like(const at::Tensor& tensor, std::uint64_t seed);

}  // namespace opvet
