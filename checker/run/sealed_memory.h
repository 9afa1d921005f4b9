#pragma once

#include "checker/run/dispatch_observer.h"
#include "op_registry/tensors/arguments.h"

namespace opvet {

/// A Meta tensor's memory is a null pointer. While this lives, a kernel outside ATen that asks for that of
/// the given tensors, or of any that an operator returns on this thread, gets an exception instead of a
/// crash.
class SealedMemory {
 public:
  explicit SealedMemory(const Tensors& tensors);

 private:
  DispatchObserver observer_;
};

}  // namespace opvet
