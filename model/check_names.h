// The names of checks that the runner and the reports must know without seeing the checker.
#pragma once

#include <array>
#include <string_view>

namespace opvet {

/// The checks whose `runs` count wrapped/plain choices.
inline constexpr std::array<std::string_view, 4> kComplianceChecks = {"mode", "forward", "backward",
                                                                      "forward-ad"};

/// A call's first, plain execution. It is the `check` of a crash or a timeout there.
inline constexpr std::string_view kPlainRun = "plain";

}  // namespace opvet
