#pragma once

#include <string>
#include <vector>

#include "runner/host.h"

namespace opvet {

/// The whole command line, for the native program and for `python -m opvet`. `arguments` leaves out the
/// program's name. Returns the exit status.
int run_command_line(const std::vector<std::string>& arguments, const Host& host);

}  // namespace opvet
