// The ways to make a guessed call more like those that people write. Plain data: no libtorch.
#pragma once

#include <optional>
#include <span>

#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// Nothing if it would change nothing. The operator may well reject the result.
using Simplification = std::optional<Call> (*)(const OperatorInfo& info, const Claims& claims,
                                               const Call& call);

/// Full tensors of usual dtypes and values; then one floating dtype; then the simplest layout.
std::span<const Simplification> all_simplifications();

}  // namespace opvet
