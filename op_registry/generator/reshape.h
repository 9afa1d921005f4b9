// Calls of other shapes that are accepted too.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_registry/generator/ties.h"

namespace opvet {

/// With a primary tensor of this rank, and the other tensors, the shapes and the dims to suit it.
std::optional<Sketch> at_rank(Prober& prober, const Sketch& sketch, const Ties& ties, std::int64_t rank);

/// With tensors that broadcast against each other. Small gives at most two.
std::vector<Sketch> broadcasts_of(Prober& prober, const Sketch& sketch, const Ties& ties, Reach reach);

/// With shorter and longer lists of tensors, and with gaps in those that may have them.
std::vector<Sketch> relistings_of(Prober& prober, const Sketch& sketch);

}  // namespace opvet
