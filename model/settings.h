#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/rules.h"

namespace opvet {

/// What decides a check's outcome, besides the operator and the call.
struct Settings {
  RuleSet rules = RuleSet::all();
  std::uint64_t seed = 0;
  bool variants = true;
  std::string device = "cpu";  ///< The backend under test; CPU is the reference.
  bool in_python = false;      ///< Kernels registered from Python are visible.
  bool triton_interpreter = false;
  std::vector<std::string> checks;  ///< The only ones to run. Empty: all that the rules select.

  /// Kernels can be checked there. A lazy tensor has no memory, so that backend is only compared with CPU.
  bool has_device() const { return !device.starts_with("cpu") && !device.starts_with("lazy"); }
};

}  // namespace opvet
