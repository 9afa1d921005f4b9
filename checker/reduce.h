// Smaller calls that stand in for a large one, where checking it in full would take gigabytes and minutes.
#pragma once

#include <memory>
#include <vector>

#include "checker/run/trial.h"

namespace opvet {

struct Reduction {
  /// It gets every check and every variant. Null if the call is not large, or if none will do.
  std::unique_ptr<const Trial> small;
  /// For a huge call: each keeps one of its sizes long, and gets the cheap checks that the call itself
  /// cannot.
  std::vector<std::unique_ptr<const Trial>> long_ones;
};

/// Finds them for an accepted call, and spares it what they take over.
Reduction reduce(const Trial& trial);

}  // namespace opvet
