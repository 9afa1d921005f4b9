#pragma once

#include <vector>

#include "op_registry/executor.h"
#include "op_registry/spec/evaluator.h"

namespace opvet {

/// The bound arguments of one call. Throws DeadEnd, or InputError for a mistake in the spec. Without an
/// executor, an argument that comes from another operator is a dead end.
std::vector<Value> draw_arguments(const OperatorSpec& spec, const OperatorInfo& info, Dice& dice,
                                  Executor* executor);

}  // namespace opvet
