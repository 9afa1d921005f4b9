// The part of a call that can decide a result's dtype, and its form as the inputs of a row of the dtype
// table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/dtype_table.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// Whether numbers given for this argument take part in promotion, as those for an `int` or a `float` don't.
bool promotes_numbers(const Parameter& argument);

Combination combination_of(const OperatorInfo& info, const std::vector<Value>& values,
                           const Context& context);

/// `self=float16`, `other=int64[]`, `alpha=float`, `tensors=float16/float32`, `default=float64`.
std::vector<std::string> spell(const Combination& combination);

}  // namespace opvet
