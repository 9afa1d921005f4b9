// Finding the line at fault. Capturing a backtrace is cheap, so it is always done; resolving one is not, so
// that happens once for each distinct fault.
#pragma once

#include <cstdint>
#include <vector>

#include "model/finding.h"

namespace opvet {

struct Backtrace {
  std::vector<std::uintptr_t> frames;  ///< Innermost first; each points into the instruction being executed.
  Location script;                     ///< The innermost Python frame of the user's, if there is one.

  static Backtrace capture();
  bool operator==(const Backtrace&) const = default;
};

/// The innermost frame of the operator's author: by module, so that stripped libraries work, and skipping what
/// libtorch's and the standard library's headers left in it. Failing that, the function in libtorch.
Location blame(const Backtrace& backtrace);

/// Lets the Python door supply `Backtrace::script`.
void set_script_locator(Location (*locate)());

}  // namespace opvet
