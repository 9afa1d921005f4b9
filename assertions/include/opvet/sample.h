// One generated call. rapidcheck.h has the generator.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "check.h"

namespace opvet {

struct Call;

/// One generated call. It never changes: each use builds new tensors.
class Sample {
 public:
  explicit Sample(std::shared_ptr<const Call> call) : call_(std::move(call)) {}

  /// One for each argument of the schema.
  std::vector<c10::IValue> arguments() const;
  /// The operator's results. Throws what it throws.
  std::vector<c10::IValue> run() const;
  Report check(const CheckOptions& options = {}) const;
  /// A line of a calls file.
  std::string to_line() const;

  friend std::ostream& operator<<(std::ostream& stream, const Sample& sample) {
    return stream << sample.to_line();
  }

 private:
  std::shared_ptr<const Call> call_;
};

namespace internal {

/// A sample, and a function that gives each of its shrinks in turn. A copy goes on from the same place.
struct SampleTree {
  Sample sample;
  std::function<std::optional<SampleTree>()> next_simpler;
};

/// Draws by seed. Where the operator accepts no call it gives nothing, and writes why to `reason`.
using Sampler = std::function<std::optional<SampleTree>(std::uint64_t seed, std::string& reason)>;

Sampler sampler_of(std::string_view op, const CheckOptions& options);

}  // namespace internal
}  // namespace opvet
