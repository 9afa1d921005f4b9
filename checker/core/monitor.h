#pragma once

#include <string_view>

#include "model/run.h"

namespace opvet {

/// Told what is about to run, so that whoever outlives a crash knows what caused it. This one does nothing.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Whether the check is wanted. It starts now if so.
  virtual bool start_check(std::string_view /*check*/) { return true; }
  /// The executions that follow are of this call.
  virtual void executing(const Call& /*call*/) {}
  /// Whether this variant is known to kill the process.
  virtual bool is_fatal(const Call& /*call*/) { return false; }
};

}  // namespace opvet
