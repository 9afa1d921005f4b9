#pragma once

#include <string_view>

#include "model/run.h"

namespace c10 {
class DataPtr;
}

namespace opvet {

/// The device under test is broken for the rest of the process. It is no std::exception, so that no check
/// takes it for opvet's own failure.
struct DeviceFault {
  std::string text;
};

/// The caller has asked to stop. It is no std::exception either.
struct Interruption {};

/// Told what is about to run, so that whoever outlives a crash knows what caused it. This one does nothing.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Whether the check is wanted. It starts now if so.
  virtual bool start_check(std::string_view /*check*/) { return true; }
  /// If so, the next execution throws Interruption.
  virtual bool is_interrupted() const { return false; }
  /// The executions that follow are of this call.
  virtual void executing(const Call& /*call*/) {}
  /// The next one is of a call whose `Trial::elements_run` is this.
  virtual void at_size(std::int64_t /*elements*/) {}
  /// One execution starts, or ends. The time limit is for what lies between.
  virtual void set_running(bool /*running*/) {}
  /// The last execution's result lies in this memory, which is kept while other calls run.
  virtual void keeping(const c10::DataPtr& /*memory*/) {}
  /// Does not return.
  // NOLINTNEXTLINE(hicpp-exception-baseclass,bugprone-std-exception-baseclass)
  virtual void device_failed(const std::string& text) { throw DeviceFault{text}; }
  /// Whether this variant is known to kill the process.
  virtual bool is_fatal(const Call& /*call*/) { return false; }

  /// Whether it wants to hear of the calls that an execution makes to PyTorch's operators. That is slow.
  virtual bool follows_inner_calls() const { return false; }
  /// One of them starts. When it ends, `executing` names the outer call again.
  virtual void entering(const Call& /*inner*/) {}
};

/// For calls that are not the run's own. It keeps the run's clock going, and leaves its record of the call
/// alone.
class SideMonitor : public Monitor {
 public:
  explicit SideMonitor(Monitor& outer) : outer_(outer) {}

  bool is_interrupted() const override { return outer_.is_interrupted(); }
  void set_running(bool running) override { outer_.set_running(running); }
  void device_failed(const std::string& text) override { outer_.device_failed(text); }

 private:
  Monitor& outer_;
};

}  // namespace opvet
