#pragma once

#include <ATen/record_function.h>

namespace opvet {

/// While it lives, the callback hears of each operator (or backward node) that this thread runs, nested ones
/// included.
class DispatchObserver {
 public:
  explicit DispatchObserver(at::RecordFunctionCallback callback,
                            at::RecordScope scope = at::RecordScope::FUNCTION)
      : handle_(at::addThreadLocalCallback(callback.scopes({scope}))) {}
  ~DispatchObserver() { at::removeCallback(handle_); }
  DispatchObserver(const DispatchObserver&) = delete;
  DispatchObserver& operator=(const DispatchObserver&) = delete;

 private:
  at::RecordFunctionGuard enabled_;
  at::CallbackHandle handle_;
};

}  // namespace opvet
