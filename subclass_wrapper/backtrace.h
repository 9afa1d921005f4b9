#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "model/finding.h"

namespace opvet {

struct Backtrace {
  std::vector<std::uintptr_t> frames;  ///< Innermost first; each points into the instruction being executed.
  Location script;                     ///< The innermost Python frame of the user's, if there is one.

  static Backtrace capture();
  bool operator==(const Backtrace&) const = default;
};

/// Fills `frames` and returns how many. It doesn't allocate, so a crash handler can call it.
std::size_t capture_frames(std::span<std::uintptr_t> frames);

/// Lets the Python door supply `Backtrace::script`.
void set_script_locator(Location (*locate)());

/// Where a c10::Error was made, if that was inside a BacktraceBoundary. Null otherwise.
const Backtrace* backtrace_of(const std::exception& error);

/// While it lives, this thread's backtraces end at the function that made it, so that whoever called opvet is
/// never blamed.
class BacktraceBoundary {
 public:
  BacktraceBoundary();
  ~BacktraceBoundary();
  BacktraceBoundary(const BacktraceBoundary&) = delete;
  BacktraceBoundary& operator=(const BacktraceBoundary&) = delete;

 private:
  std::uintptr_t outer_;
};

}  // namespace opvet
