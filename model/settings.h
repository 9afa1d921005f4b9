#pragma once

#include <cstdint>
#include <string>

#include "model/rules.h"

namespace opvet {

/// What decides a check's outcome, besides the operator and the call.
struct Settings {
  RuleSet rules = RuleSet::all();
  std::uint64_t seed = 0;
  bool variants = true;
  std::string device = "cpu";  ///< The backend under test; CPU is the reference.
  bool in_python = false;      ///< Kernels registered from Python are visible.
};

}  // namespace opvet
