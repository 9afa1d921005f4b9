#pragma once

#include <string>
#include <vector>

#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// The built-in specs and the user's. A user's spec of an operator takes precedence.
class SpecSet {
 public:
  /// Reads `paths` and checks them against the registered operators. Throws InputError as `file:line: cause`.
  static SpecSet load(const std::vector<std::string>& paths);

  Claims claims_for(const OperatorInfo& info) const;
};

}  // namespace opvet
