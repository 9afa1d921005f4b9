// The checks that compare an operator with something other than itself: finite differences, its schema, the
// same call laid out otherwise, and other contents of new memory.
#pragma once

#include "checker/core/trial.h"
#include "model/run.h"

namespace opvet {

/// A derivative is registered, and runs in both modes: `autograd/missing`, `raises` and `no-tangent`.
Outcome check_autograd(const Trial& trial, OperatorResult& result);

/// Gradients and tangents agree with finite differences: `autograd/wrong`.
Outcome check_gradient(const Trial& trial, OperatorResult& result);

/// Writes and aliases are those that the schema declares: `schema/mutation` and `schema/alias`.
Outcome check_schema(const Trial& trial, OperatorResult& result);

/// Outputs and gradients are the same in every layout: `layout/strided`.
Outcome check_layout(const Trial& trial, OperatorResult& result);

/// Outputs and gradients are the same whatever new memory holds: `layout/uninitialized`.
Outcome check_uninitialized(const Trial& trial, OperatorResult& result);

}  // namespace opvet
