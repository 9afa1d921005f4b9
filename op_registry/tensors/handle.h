#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>
#include <string_view>

#include "op_registry/operator_info.h"

namespace opvet {

/// The dispatcher's operator of this canonical name.
std::optional<c10::OperatorHandle> find_handle(std::string_view name);

/// As `get_operator`, but it notices what was registered since: it refreshes the operators if this one is new
/// or has changed.
const OperatorInfo& reread_operator(std::string_view name);

}  // namespace opvet
