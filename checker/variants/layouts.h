// The ways to lay one logical tensor out in memory. Plain data: no libtorch.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "model/value.h"

namespace opvet {

struct Relayout {
  std::string_view adjective;  ///< As in "when x is transposed".
  /// A contiguous tensor in this arrangement; nothing if that doesn't apply to it, or would change nothing.
  std::optional<TensorValue> (*apply)(TensorValue tensor);
  /// It needs repeated values, so `apply` changes the data.
  bool repeats_values = false;
  /// Kernels commonly have a path of their own for it.
  bool common = false;
  /// Only autograd makes such a tensor, as the gradient of a sum.
  bool gradient_only = false;
};

/// Those come first in which a kernel that ignores strides still stays within the tensor's own elements. The
/// neg bit comes last, so that a fault is shown on a layout that callers make if it can be.
std::span<const Relayout> all_relayouts();

/// Row-major from the start of its memory, with neither the conj nor the neg bit.
bool is_contiguous(const TensorValue& tensor);

/// The same logical tensor, contiguous.
TensorValue made_contiguous(TensorValue tensor);

/// The values with each strided tensor contiguous, apart from those that share memory.
std::vector<Value> all_contiguous(std::vector<Value> values);

/// Two of its elements may have the same address.
bool may_overlap(const TensorValue& tensor);

}  // namespace opvet
