// opvet's generator of calls, for properties of your own.
#pragma once

#include <rapidcheck.h>

#include <memory>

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

/// Calls that the operator accepts, which shrink to simpler ones that keep its constraints. Of the options,
/// `specs` and `seed` count. The operator runs in this process; without a spec it also meets guesses that it
/// must reject.
rc::Gen<Sample> calls_of(std::string_view op, const CheckOptions& options = {});

}  // namespace opvet
