#pragma once

#include <string>

#include "model/finding.h"

namespace opvet {

/// What an execution threw.
struct Raised {
  std::string message;           ///< Its first line.
  bool not_implemented = false;  ///< A missing kernel or formula, by the exception's type or text.
  Location location;             ///< Empty unless `describe_exception` was asked for it.
};

/// Call it in a `catch` block. Resolving the location takes milliseconds, so ask only for a finding.
Raised describe_exception(bool with_location = false);

/// PyTorch or the operator says outright that it leaves this case out, which is no fault.
bool is_refusal(const Raised& raised);

}  // namespace opvet
