// The calls that an execution makes to PyTorch's operators: those that it could inherit a fault from.
#pragma once

#include "checker/run/dispatch_observer.h"
#include "checker/run/trial.h"

namespace opvet {

/// Whether a fault of `inner` can count as inherited by `outer`. Within ATen, the private kernels and the
/// other forms that make up an operator (`native_batch_norm` in `batch_norm`) are that operator.
bool can_inherit_from(const OperatorInfo& outer, std::string_view inner);

/// `mylib::empty` is named after `aten::empty.memory_format`, and `mylib::resize` after `aten::resize_`.
bool is_named_after(const OperatorInfo& outer, std::string_view inner);

/// While it lives, the trial's monitor hears of each outermost such call on this thread, as a call that
/// repeats it alone.
class InnerCalls {
 public:
  explicit InnerCalls(const Trial& trial);
  ~InnerCalls();
  InnerCalls(const InnerCalls&) = delete;
  InnerCalls& operator=(const InnerCalls&) = delete;

 private:
  DispatchObserver observer_;
};

}  // namespace opvet
