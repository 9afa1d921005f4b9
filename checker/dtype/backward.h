// Differentiating the cases of a sweep.
#pragma once

#include <optional>
#include <vector>

#include "checker/core/autodiff.h"
#include "checker/dtype/sweep.h"

namespace opvet {

using SlotNumbers = std::vector<std::size_t>;

/// One forward and backward pass with random incoming gradients.
struct Backward {
  Backward(const Trial& trial, const SlotNumbers& slots, bool with_location = false);

  bool worked() const { return reached && !raised; }
  /// The error of the backward pass, unless it says that this case is left out on purpose.
  const Raised* breakage() const;

  bool reached = false;  ///< Some output required grad.
  std::optional<Raised> raised;
  Tensors leaves;
  Tensors grads;
};

/// Those that the call as written is differentiated in, as far as the case's dtypes allow.
SlotNumbers slots_to_differentiate(const Case& one, const Sweep& sweep);

/// The case with `requires_grad` on the slots, so that its call shows a fault of backward without variants
/// too.
const Case& with_grad_marked(const Case& one, const SlotNumbers& slots, Sweep& sweep);

/// The tangents of the outputs for random ones of the slots; empty if forward AD raises.
Duals try_forward_ad(const Trial& trial, const SlotNumbers& slots);

/// The node in which the backward pass raises, if it is one of ATen's (`WhereBackward0`); else empty.
std::string aten_node_that_raises(const Trial& trial, const SlotNumbers& slots);

/// The ATen operator that first gives a tangent another dtype than its primal's, if one does; else empty.
std::string aten_source_of_odd_tangent(const Trial& trial, const SlotNumbers& slots);

}  // namespace opvet
