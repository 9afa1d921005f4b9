#pragma once

#include <string>

#include "runner/host.h"

namespace opvet {

/// Throws InputError unless the device works. A driver does not survive a fork, so it is tried in a child.
void require_device(const std::string& name, const Host& host);

}  // namespace opvet
