// The one way to run an operator. What the operator throws comes back as a Raised. Any other exception is
// opvet's own failure, and goes on up.
#pragma once

#include <type_traits>

#include "checker/run/on_device.h"
#include "checker/run/scope.h"
#include "checker/run/trial.h"

namespace opvet {

/// Does `run` as one execution of the trial. `run` holds the call into the operator, or into autograd or a
/// device, and nothing else.
template <class F>
Attempt<std::invoke_result_t<F>> attempt(const Trial& trial, const F& run) {
  // NOLINTNEXTLINE(hicpp-exception-baseclass,bugprone-std-exception-baseclass)
  if (trial.monitor().is_interrupted()) throw Interruption{};
  const ExecutionScope scope(trial);
  if (trial.subject().device) start_on_device(trial);
  auto outcome = [&]() -> Attempt<std::invoke_result_t<F>> {
    try {
      return run();
    } catch (...) {
      return describe_exception();
    }
  }();
  if (trial.subject().device) finish_on_device(trial);
  return outcome;
}

/// Where an execution goes, if not to the trial's subject.
struct Target {
  /// Another form of the operator. It gets the first `inputs` arguments, and then `outs`.
  const Subject* subject = nullptr;
  std::size_t inputs = 0;
  Tensors outs;
  /// The tensors are on this device, and the call's device arguments are pointed there too.
  std::optional<c10::Device> device;
};

/// One execution on `tensors`, one for each slot. A written leaf that requires grad is cloned first.
Attempt<Outputs> execute(const Trial& trial, Tensors tensors, const Target& target = {});

/// The same on fresh tensors.
Attempt<Outputs> execute(const Trial& trial);

/// Whether some argument can take the call to another device.
bool can_change_device(const Trial& trial);

}  // namespace opvet
