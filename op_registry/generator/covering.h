#pragma once

#include <vector>

#include "op_registry/generator/prober.h"

namespace opvet {

/// A few accepted variations on `base` that between them use each of `options` (values, by argument), and as
/// many pairs of values as fit into `pair_rounds` calls: one option often hides the effect of another.
std::vector<Sketch> cover_options(Prober& prober, const Sketch& base, const std::vector<List>& options,
                                  std::size_t pair_rounds);

}  // namespace opvet
