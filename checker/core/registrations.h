#pragma once

#include "checker/core/subject.h"

namespace opvet {

/// No derivative is registered. Gradients may still flow through the ATen calls in its kernel, but only by
/// accident, and never under a subclass.
inline bool lacks_autograd_kernel(const Subject& subject) {
  const OperatorInfo& info = subject.info;
  return subject.handle && !info.is_composite() && !info.has_kernel("Autograd") &&
         !info.has_kernel("AutogradCPU");
}

}  // namespace opvet
