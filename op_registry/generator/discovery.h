// From a schema to the first calls that an operator accepts. Samples and fuzzing both start from these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "op_registry/generator/prober.h"

namespace opvet {

/// How hard to try. A sweep of PyTorch's thousands of operators must be quick; a library's few deserve more.
struct Effort {
  std::int64_t search_probes;
  std::int64_t patience;
  std::int64_t repair_probes;  ///< To make one more argument or option work.
  std::int64_t tie_probes;
  int crashes;
  std::size_t option_values;  ///< Of each number, in samples.
  std::size_t option_samples;
  std::size_t most_samples;
};

Effort effort_for(const Prober& prober);

struct Discovery {
  /// Accepted sketches with sizes as equal as can be. The first has as many optional tensors as go together;
  /// the others have those that it lacks. Empty if none was found.
  std::vector<Sketch> sketches;
  Sketch least;  ///< Without optional tensors.
  std::string failure;
};

Discovery discover(Prober& prober);

/// The bound arguments of the plainest call that was found. There must be one.
std::vector<Value> typical_values(const Prober& prober, const Discovery& discovery);

/// An accepted sketch near this one in which the argument keeps its value.
std::optional<Sketch> repair_around(Prober& prober, const Sketch& sketch, std::size_t argument);

}  // namespace opvet
