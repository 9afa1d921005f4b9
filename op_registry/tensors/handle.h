#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>
#include <string_view>

namespace opvet {

/// The dispatcher's operator of this canonical name.
std::optional<c10::OperatorHandle> find_handle(std::string_view name);

}  // namespace opvet
