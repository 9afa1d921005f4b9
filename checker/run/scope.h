#pragma once

#include <c10/core/AutogradState.h>

#include <c10/core/impl/LocalDispatchKeySet.h>

#include "checker/run/inner_calls.h"
#include "checker/run/process_state.h"
#include "checker/run/trial.h"
#include "subclass_wrapper/backtrace.h"

namespace opvet {

/// Sets the state that an execution of the trial starts from, tells the monitor, and afterwards notes and
/// puts back what the operator left changed. `attempt` opens one.
class ExecutionScope {
 public:
  explicit ExecutionScope(const Trial& trial);
  ~ExecutionScope();
  ExecutionScope(const ExecutionScope&) = delete;
  ExecutionScope& operator=(const ExecutionScope&) = delete;

 private:
  const Trial& trial_;
  BacktraceBoundary boundary_;
  c10::impl::LocalDispatchKeySet keys_;
  c10::AutogradState autograd_;
  ProcessState outer_;
  ProcessState inner_;
  bool junk_fill_;
  bool zero_fill_;
  std::int64_t kernel_steps_;
  std::optional<InnerCalls> inner_calls_;
};

}  // namespace opvet
