// One check on one trial, and the result that its findings make.
#pragma once

#include "checker/checks.h"
#include "checker/judge/findings.h"

namespace opvet {

/// Whether the check takes this call, which the operator may have rejected.
bool is_for(const Check& check, const Trial& trial);

/// `is_void` says that the call's results hold nothing to compare.
OperatorResult run_check(const Check& check, const Trial& trial, const CheckRequest& request = {},
                         bool is_void = false);

/// The findings, graded and filtered, and the rest of what was written down.
OperatorResult result_of(const Trial& trial, std::string_view check, Findings& findings);

}  // namespace opvet
