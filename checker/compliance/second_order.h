#pragma once

#include "checker/core/autodiff.h"

namespace opvet {

/// The gradients of `first` as a graph of their own, over its leaves and the incoming gradients.
Graph record_gradients(const Trial& trial, const Graph& first, const Tensors& incoming);

}  // namespace opvet
