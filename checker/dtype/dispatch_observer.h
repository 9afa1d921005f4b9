#pragma once

#include <ATen/record_function.h>

namespace opvet {

/// While it lives, the callback hears of each operator that this thread calls, nested ones included.
class DispatchObserver {
 public:
  explicit DispatchObserver(at::RecordFunctionCallback callback)
      : handle_(at::addThreadLocalCallback(callback.scopes({at::RecordScope::FUNCTION}))) {}
  ~DispatchObserver() { at::removeCallback(handle_); }
  DispatchObserver(const DispatchObserver&) = delete;
  DispatchObserver& operator=(const DispatchObserver&) = delete;

 private:
  at::RecordFunctionGuard enabled_;
  at::CallbackHandle handle_;
};

}  // namespace opvet
