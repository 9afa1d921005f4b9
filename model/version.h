#pragma once

#include <string_view>

namespace opvet {

/// The one place that states it: the build and the Python package read it here.
constexpr std::string_view version() { return "0.2.0"; }

}  // namespace opvet
