// Calls beyond the small ones with random values: each free size at the widths of blocks, one very large
// call, and special values. `check` and `fuzz` both make them, and only the cheap checks run on them.
#pragma once

#include "model/settings.h"
#include "op_registry/generator/generator.h"

namespace opvet {

/// What the checks found on them, each finding shrunk to the smallest sizes that show it. `known` are the
/// operator's findings so far, which are not shrunk again.
OperatorResult check_far_calls(const OperatorInfo& info, const Claims& claims, const Settings& settings,
                               Generator& generator, Executor& executor, const std::vector<Finding>& known);

}  // namespace opvet
