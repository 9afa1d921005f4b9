#pragma once

#include <optional>

#include "checker/core/registrations.h"
#include "checker/core/trial.h"

namespace opvet {

/// Why there is no derivative formula to check, if there is none. A missing one is `autograd/missing`.
inline std::optional<Outcome> nothing_to_differentiate(const Trial& trial) {
  if (lacks_autograd_kernel(trial.subject())) return Outcome::not_applicable("no derivative is registered");
  if (trial.differentiated().empty()) return Outcome::not_applicable("no argument is differentiable");
  return std::nullopt;
}

}  // namespace opvet
