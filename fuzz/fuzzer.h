#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "op_registry/generator/generator.h"

namespace opvet {

inline constexpr std::int64_t kDefaultFuzzCases = 1000;

struct FuzzOptions {
  /// The search ends at the first limit reached; 0 is no limit. With neither, it takes the default cases.
  std::int64_t cases = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
  double timeout = 0;        ///< The run's, in seconds; 0 if there is none.
  std::string corpus;        ///< A folder; empty for none.
  std::vector<Call> replay;  ///< Checked first, with the corpus.
  /// Optional: checks further calls after the drawn ones. It is told what has been found so far.
  std::function<OperatorResult(const std::vector<Finding>& known)> afterwards;
};

/// Replays the operator's corpus, then checks drawn calls. Each new fault is shrunk, confirmed in a fresh
/// worker and saved; one that doesn't repeat there is marked flaky and is at most a warning. Memory does not
/// grow with the number of cases.
OperatorResult fuzz_operator(const OperatorInfo& info, const std::shared_ptr<Generator>& generator,
                             Executor& executor, const FuzzOptions& options);

}  // namespace opvet
