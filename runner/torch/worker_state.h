#pragma once

#include <cstdint>

namespace c10 {
class DataPtr;
}

namespace opvet {

/// Sets up libtorch in a new worker: one thread, and an allocator that notices a write past a tensor's end.
void prepare_libtorch();

/// Ends the process if something wrote just outside this memory. Otherwise that is noticed when it is freed.
void check_fences(const c10::DataPtr& memory);

/// All the tensor memory that this worker has asked for so far.
std::int64_t bytes_allocated();
/// As much of it as is not freed yet.
std::int64_t bytes_in_use();

/// A hash of what an operator might leave changed for the next one, and an execution cannot put back.
std::uint64_t global_state_fingerprint();

}  // namespace opvet
