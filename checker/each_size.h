// Shares a check out among a large call and the smaller ones that stand in for it. docs/scale.md has the
// table.
#pragma once

#include "checker/reduce.h"
#include "checker/run_check.h"

namespace opvet {

/// As `run_check`, for a call that may be large.
OperatorResult check_at_each_size(const Check& check, const Trial& trial, const Reduction& reduction,
                                  const CheckRequest& request, bool is_void);

}  // namespace opvet
