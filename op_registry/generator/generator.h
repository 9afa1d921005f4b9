// There is one generator of calls for an operator. `check` drives it by seed, and `fuzz` also shrinks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "op_registry/draw.h"
#include "op_registry/executor.h"
#include "op_registry/generator/special_values.h"
#include "op_registry/operator_info.h"
#include "op_registry/spec/spec_set.h"

namespace opvet {

class Generator {
 public:
  virtual ~Generator() = default;

  /// A small, varied, seeded set for `check`: non-empty and differentiable first, then the edge cases. The
  /// calls of a spec that the operator turned down come last, so that they are reported.
  virtual std::vector<Call> samples(std::uint64_t seed) = 0;

  /// One call, or nothing if these answers lead to none.
  virtual std::optional<Call> draw(Chooser& chooser, Reach reach) = 0;

  /// The sizes of a typical call that can each change alone. Those of the last dimensions come first.
  virtual Shape free_sizes(std::uint64_t seed) = 0;

  /// That call with these sizes, or the nearest that its constraints allow, and these values. Nothing if a
  /// tensor would be too large, or no argument can have such values. The operator has not seen it.
  virtual std::optional<Call> far_call(const Shape& sizes, Special special, std::uint64_t seed) = 0;

  /// Why there are no samples, specifically: the operator's last error, or what cannot be generated.
  virtual std::string failure() const = 0;
};

/// `spec`, `derived`, `guessed` or `none`. Runs no operator.
std::string source_of_calls(const OperatorInfo& info, const SpecSet& specs, bool has_device = false);

/// The generator for that source. It keeps the references, and may probe through `executor`.
std::unique_ptr<Generator> make_generator(const OperatorInfo& info, const SpecSet& specs, Executor& executor,
                                          std::uint64_t seed);

}  // namespace opvet
