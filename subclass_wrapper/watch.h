// A Watch is the log of what an execution does to wrapped tensors. Violations are logged and then allowed, so
// one execution shows them all, and an operator has no exception to swallow. There is one Watch at a time in
// a process, and it sees every thread.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "subclass_wrapper/backtrace.h"
#include "subclass_wrapper/call_trace.h"
#include "subclass_wrapper/shadow_storage.h"

namespace opvet {

struct Violation {
  Rule rule = Rule::CompositeResult;
  std::string offender;  ///< The dispatched operator; empty for direct access.
  std::string detail;    ///< Which metadata changed.
  Backtrace backtrace;
  std::vector<std::string> trace;  ///< These two need `WatchOptions::trace`.
  CallTrace::Culprits culprits;
};

struct WatchOptions {
  /// The operator under test. Its own kernel is not judged, even if it is `resize_` or `set_`.
  std::optional<c10::OperatorHandle> subject;
  /// Returning a value read from a tensor is its purpose.
  bool may_read_values = false;
  /// Record the calls that lead to each violation. This is slow.
  bool trace = false;
  /// Make a change of metadata behind the dispatcher throw, which finds its line.
  bool freeze_metadata = false;
};

class Watch {
 public:
  explicit Watch(WatchOptions options = {});
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  /// Resizing this tensor is the contract of the operator under test: it is its `out`.
  void allow_resize(const at::Tensor& tensor);

  /// The violations so far, each site once.
  std::vector<Violation> violations();
  /// Starts from those of an earlier Watch, whose work this execution carries on.
  void restore(std::vector<Violation> violations);

  /// The kind of result that could not be wrapped, if there was one.
  std::string_view escaped() const { return escaped_; }
  /// Whether dispatched calls followed it, which may have used it unseen.
  bool went_on_after_escape() const { return went_on_; }

  // For the wrapper and the interceptor.
  static Watch* current();
  static void report(Rule rule, std::string offender, std::string_view detail = {});
  static bool metadata_is_frozen();
  const WatchOptions& options() const { return options_; }
  bool may_resize(const c10::TensorImpl* tensor) const;
  void note_call() { went_on_ = went_on_ || !escaped_.empty(); }
  void note_escape(std::string_view kind) { escaped_ = kind; }

 private:
  std::unique_lock<std::recursive_mutex> turn_;
  Watch* outer_;
  WatchOptions options_;
  FaultTrap trap_;
  std::optional<CallTrace> trace_;
  std::vector<at::Tensor> resizable_;
  std::mutex mutex_;
  std::vector<Violation> violations_;
  std::string_view escaped_;
  bool went_on_ = false;
};

/// While it lives, this thread's calls are intercepted even if no argument is wrapped, so the results of
/// factories are wrapped too.
class WrapperMode {
 private:
  c10::impl::IncludeDispatchKeyGuard guard_{c10::DispatchKey::Python};
};

}  // namespace opvet
