// The small, varied set of guessed calls that `check` uses.
#pragma once

#include <cstdint>
#include <vector>

#include "op_registry/generator/discovery.h"

namespace opvet {

/// The operator accepts each of them. The seed decides their data and nothing else.
std::vector<Call> samples_of(Prober& prober, const Discovery& discovery, std::uint64_t seed);

}  // namespace opvet
