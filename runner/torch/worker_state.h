#pragma once

#include <cstdint>

namespace opvet {

/// Sets up libtorch in a new worker: one thread, and an allocator that notices a write past a tensor's end.
void prepare_libtorch();

/// A hash of the process-wide switches that an operator might leave changed for the next one.
std::uint64_t global_state_fingerprint();

}  // namespace opvet
