// Offsets and lengths: integer tensors that cut another argument into runs of rows. Kernels seldom check that
// they fit, and a guess seldom does. Plain data: no libtorch.
#pragma once

#include <optional>

#include "op_registry/operator_info.h"

namespace opvet {

/// By its name and its dtype. The offsets of a deformable convolution are floats, and are none.
bool is_extent(const Parameter& argument, const TensorValue& tensor);

/// The call with offsets that run from 0 to the rows of the first other tensor, and lengths that add up to
/// them. Nothing if it has no such vector, or if all fit already.
std::optional<Call> with_fitting_extents(const OperatorInfo& info, const Call& call);

}  // namespace opvet
