// A finding as text to copy. Each function returns printable lines, in which text from the finding is quoted.
#pragma once

#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

/// For a POSIX shell, in the folder where the run was made.
std::vector<std::string> command_reproducer(const Finding& finding, const Environment& environment);

/// A script in plain PyTorch. It prints what is wrong beside a control, and exits with 1 while that is so.
std::vector<std::string> script_reproducer(const Finding& finding, const Environment& environment);

/// Tests that build the call's arguments, and fail until the fault is fixed.
std::vector<std::string> cpp_reproducer(const Finding& finding, const Environment& environment);
std::vector<std::string> python_reproducer(const Finding& finding, const Environment& environment);

/// The finding's rule; or all of them for a crash or a hang, which may come from within any check.
std::string_view rules_to_select(const Finding& finding);

}  // namespace opvet
