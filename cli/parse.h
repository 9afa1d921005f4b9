#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "runner/host.h"

namespace opvet {

/// Nothing if the arguments asked for help or the version, which it has printed. Throws InputError on bad
/// usage.
std::optional<Options> parse_command_line(const std::vector<std::string>& arguments, const Host& host);

}  // namespace opvet
