#pragma once

#include <cstdint>

namespace c10 {
struct Allocator;
}

namespace opvet {

/// While it lives, it counts the tensor memory that this thread allocates and nobody has freed. One at a
/// time.
class LiveMemory {
 public:
  LiveMemory();
  ~LiveMemory();
  LiveMemory(const LiveMemory&) = delete;
  LiveMemory& operator=(const LiveMemory&) = delete;

  std::int64_t bytes() const;

 private:
  c10::Allocator* outer_;
  std::uint8_t priority_ = 0;
};

}  // namespace opvet
