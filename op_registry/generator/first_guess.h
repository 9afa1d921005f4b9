// What to try before the operator has said anything: from types, names and defaults alone.
#pragma once

#include "op_registry/generator/sketch.h"

namespace opvet {

/// Optional arguments are absent and defaults are kept.
Sketch first_guess(const OperatorInfo& info);

/// Gives the argument a likely value, whether or not it is optional or has a default.
void guess_argument(Sketch& sketch, std::size_t argument);

Sketch with_optional_tensors(Sketch sketch);

/// A likely value for the argument, or for one element if it is a list.
Value guess_element(const Sketch& sketch, std::size_t argument);

}  // namespace opvet
