// The seam through which the Python door explains exceptions that began in Python. libtorch's `python_error`
// has no text of its own: it leaves the exception pending in the interpreter.
#pragma once

#include <optional>

#include "checker/core/raised.h"

namespace opvet {

struct ScriptErrors {
  /// Called in a `catch` block. The exception's whole text, or nothing if it isn't Python's.
  std::optional<Raised> (*describe)(bool with_location);
  /// Drops a pending exception that nobody asked about, which would fail the next call into Python.
  void (*forget)();
};

/// Keeps the pointer.
void set_script_errors(const ScriptErrors* errors);

void forget_script_error();

}  // namespace opvet
