#pragma once

#include "op_registry/tensors/arguments.h"

namespace opvet {

/// A copy of a dense tensor, whose storage lies in the middle of a larger block that holds `filler`. An
/// integer or bool tensor has 1 around it in place of any filler but 0, since that may be read as an index.
at::Tensor surrounded(const at::Tensor& tensor, double filler);

}  // namespace opvet
