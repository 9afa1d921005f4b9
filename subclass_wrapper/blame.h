// Finding the line at fault. Capturing a backtrace is cheap, so it is always done; resolving one is not, so
// that happens once for each distinct fault.
#pragma once

#include "model/finding.h"
#include "subclass_wrapper/backtrace.h"

namespace opvet {

/// The innermost frame of the operator's author: by module, so that stripped libraries work, and skipping
/// what libtorch's and the standard library's headers left in it. Failing that, the function in libtorch.
Location blame(const Backtrace& backtrace);

/// The same, but nothing if no frame is the author's. That saves the search through libtorch's symbols.
Location blame_author(const Backtrace& backtrace);

/// Whether a location without a file is a function of libtorch's.
bool is_libtorchs(const Location& location);

}  // namespace opvet
