// A finding as text to copy. Each function returns printable lines, in which text from the finding is quoted.
#pragma once

#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

/// For a POSIX shell, in the folder where the run was made.
std::vector<std::string> command_reproducer(const Finding& finding, const Environment& environment);

/// One word for a POSIX shell, on one line.
std::string shell_word(std::string_view text);

}  // namespace opvet
