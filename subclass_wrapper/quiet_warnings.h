#pragma once

#include <c10/util/Exception.h>

namespace opvet {

/// While it lives, libtorch's warnings on this thread are dropped.
class QuietWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}

 private:
  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

}  // namespace opvet
