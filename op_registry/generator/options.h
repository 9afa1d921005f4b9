// Other values for one argument of an accepted call.
#pragma once

#include <vector>

#include "op_registry/generator/prober.h"

namespace opvet {

/// The values worth trying in place of the argument's, the likeliest first; for a tensor only its absence.
/// The operator may yet reject them. Strings are asked of the operator, so this may probe.
std::vector<Value> options_for(Prober& prober, const Sketch& sketch, std::size_t argument, Reach reach);

Sketch with_value(Sketch sketch, std::size_t argument, Value value);

}  // namespace opvet
