// Where a call can run: on CPU, on the device under test, or not here at all.
#pragma once

#include <memory>

#include "checker/run/trial.h"

namespace opvet {

/// The same call on the device, or with nothing on CPU.
std::shared_ptr<const Trial> moved_to(const Trial& trial, std::optional<c10::Device> device);

/// The call where it is to be checked. That is the device under test, unless only CPU takes it, or the
/// operator is one of PyTorch's with a CPU kernel: those are checked on CPU, and the device is compared with
/// it.
std::shared_ptr<const Trial> placed(std::unique_ptr<const Trial> trial);

/// What this machine, or Triton's interpreter, lacks if that is why it raised. Otherwise empty.
std::string why_not_here(const Trial& trial, const Raised& raised);

/// For a report, of a trial that was not accepted.
std::string reason_of_rejection(const Trial& trial);

/// The call with zeros for results, in the dtypes and shapes that the Meta or fake kernel infers. On fake
/// tensors it is the call itself.
std::shared_ptr<const Trial> without_its_kernel(const Trial& trial);

}  // namespace opvet
