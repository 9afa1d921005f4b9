// The dtype checks, for the table in checker/checks.cpp. Eager CPU is the truth for all of them.
#pragma once

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

class Trial;

/// What the Meta or fake kernel infers. It takes rejected calls.
Outcome check_meta(const Trial& trial, OperatorResult& result);

/// The dtypes and shapes that the operator's claims declare.
Outcome check_declared(const Trial& trial, OperatorResult& result);
void name_declared_rules(const OperatorInfo& info, const Claims& claims, OperatorResult& result);

/// Whether a pointwise operator promotes as PyTorch's do.
Outcome check_promotion(const Trial& trial, OperatorResult& result);
/// Names the rule that fits the table, for each output that declares none.
void name_observed_rules(const OperatorInfo& info, const Claims& claims, OperatorResult& result);

/// Whether the functional, in-place and `out=` forms take the same dtypes. It takes rejected calls.
Outcome check_overloads(const Trial& trial, OperatorResult& result);

/// The call under CPU autocast. It takes rejected calls.
Outcome check_autocast(const Trial& trial, OperatorResult& result);

/// The dtypes of gradients and tangents, and backward on every combination that forward accepts.
Outcome check_grad_dtype(const Trial& trial, OperatorResult& result);

/// The settings' device against CPU.
Outcome check_backend(const Trial& trial, OperatorResult& result);
bool has_backend_under_test(const Settings& settings);

}  // namespace opvet
