#pragma once

#include "op_registry/generator/hints.h"
#include "op_registry/generator/sketch.h"

namespace opvet {

/// Makes one random change, most often of a kind, in an argument and to a value that the hints suggest. It
/// empties no tensor and removes none. The sketch may come out unchanged.
void mutate(Sketch& sketch, const Hints& hints, Chooser& chooser);

}  // namespace opvet
