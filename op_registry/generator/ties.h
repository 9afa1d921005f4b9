// Which sizes of an accepted call may change, and which must change together.
#pragma once

#include <cstdint>
#include <vector>

#include "op_registry/generator/prober.h"

namespace opvet {

/// The place of one size: a dimension of a tensor, or an integer.
struct Site {
  std::size_t argument = 0;
  int element = -1;  ///< Within a list.
  int axis = -1;     ///< -1 for an integer.
  std::int64_t factor = 1;
};

/// Sizes that are each their site's factor times one count.
struct Tie {
  std::vector<Site> sites;
  std::int64_t count = 1;  ///< In the sketch that it was learnt from.

  bool has_tensor() const;
};

struct Ties {
  std::vector<Tie> ties;  ///< The last dimensions come first.
  /// The operator ignores the size of some tensor, so it may well read past the end of one that is too small.
  /// Such a tensor's sizes are tied to the others, and its shape is never changed alone.
  bool trusting = false;

  bool holds(std::size_t argument) const;
};

/// `sketch` is accepted. Sizes that aren't settled within that many probes stay as they are.
Ties learn_ties(Prober& prober, const Sketch& sketch, std::int64_t probes);

Sketch with_count(Sketch sketch, const Tie& tie, std::int64_t count);

/// The sketch with sizes as unequal as the operator allows, which tells dimensions and arguments apart.
Sketch spread(Prober& prober, Sketch sketch, const Ties& ties);

}  // namespace opvet
