// A subject under one of PyTorch's transforms is another subject with the same parameters, so it is executed,
// differentiated and compared like any other.
#pragma once

#include <functional>

#include "checker/run/trial.h"

namespace opvet {

/// From one tensor for each slot to the returned tensors, flat. None is an undefined tensor.
using TensorFunction = std::function<Tensors(const Tensors&)>;

/// Calls the function on the inputs in its own way. Writes end up in the inputs.
using Transform = std::function<Tensors(const TensorFunction& function, const Tensors& inputs)>;

/// The call as a function of its tensors. It keeps the reference, and throws what the operator does.
TensorFunction function_of(const Trial& trial);

/// The trial must be accepted, and outlive the result. A returned number that is symbolic counts as that of
/// eager mode.
Subject transformed(const Trial& trial, Transform transform);

/// libtorch's own functionalization, as a Transform.
Tensors functionalized(const TensorFunction& function, const Tensors& inputs);

/// For each input, where the function's rules find its batch dimension. Nothing if it has none.
using BatchDimensions = std::vector<std::optional<std::int64_t>>;

/// vmap. Each batched input and each result has the batch as its first dimension.
Tensors vmapped(const TensorFunction& function, const Tensors& inputs, const BatchDimensions& dimensions);

}  // namespace opvet
