// The directions in which an argument may be moved. A factorisation that reads one triangle of a symmetric
// matrix has a derivative only along the directions that keep it symmetric.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "checker/derivatives/estimate.h"
#include "op_registry/claims.h"

namespace opvet {

/// A seeded direction that keeps the structure. It is as large as each value of `tensor`, at least about 1,
/// and leaves the non-finite ones alone.
Numbers random_direction(const at::Tensor& tensor, Structure structure, std::uint64_t seed);

/// The structures that `function` may be assuming of `tensor`, its argument: those that the values have, and
/// symmetry if the function ignores one triangle.
std::vector<Structure> apparent_structures(const at::Tensor& tensor, const RealFunction& function);

}  // namespace opvet
