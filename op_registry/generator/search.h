// Finding a call that an operator accepts. Its checks run in order, so an error not seen before may mean that
// one more was passed: each distinct error is an obstacle, and the search spends its tries on those that look
// deepest.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "op_registry/generator/prober.h"

namespace opvet {

struct SearchLimits {
  std::int64_t probes = 0;
  std::int64_t patience = 0;                 ///< Probes since the last new obstacle.
  std::function<bool(const Sketch&)> keeps;  ///< If set, only sketches that it holds for are tried.
};

struct SearchResult {
  std::optional<Sketch> accepted;  ///< It differs from the start only where it must.
  std::string error;               ///< Otherwise, the obstacle that held the search up longest.
};

SearchResult search(Prober& prober, const Sketch& start, const SearchLimits& limits);

/// An accepted sketch near this accepted one whose outputs are finite and not empty, as far as one is found.
Sketch improve(Prober& prober, Sketch sketch);

}  // namespace opvet
