// The operators that are never called with guessed arguments. A spec or a calls file can still call them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "op_registry/operator_info.h"

namespace opvet {

/// Why no call of the operator is guessed, judging by its schema and kernels; nothing if calls may be.
std::optional<std::string> reason_not_to_guess(const OperatorInfo& info, bool has_device = false);

/// Whether an error shows that the operator took an argument for a file, an address or a process group.
bool reaches_outside(std::string_view error);

}  // namespace opvet
