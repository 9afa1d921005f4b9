#include "op_registry/generator/covering.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "op_registry/generator/options.h"

namespace opvet {
namespace {

constexpr int kCandidatesPerRound = 16;
constexpr std::size_t kMostRounds = 12;
constexpr std::size_t kSingleWorth = 1000;

/// For each argument, 0 for the base's value or 1 plus the place of an option.
using Levels = std::vector<std::size_t>;

class Coverage {
 public:
  explicit Coverage(const std::vector<List>& options) {
    for (std::size_t i = 0; i < options.size(); ++i) {
      if (!options[i].empty()) arguments_.push_back(i);
    }
  }

  bool has(std::size_t argument, std::size_t level) const {
    return seen_.contains({argument, level, argument, level});
  }

  /// What these levels would add: values count far more than pairs.
  std::size_t gain(const Levels& levels) const {
    std::size_t gain = 0;
    for_each_pair(levels, [&](const Pair& pair) {
      if (!seen_.contains(pair)) gain += pair[0] == pair[2] ? kSingleWorth : 1;
    });
    return gain;
  }

  void add(const Levels& levels) {
    for_each_pair(levels, [&](const Pair& pair) { seen_.insert(pair); });
  }

 private:
  using Pair = std::array<std::size_t, 4>;

  template <class F>
  void for_each_pair(const Levels& levels, F visit) const {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      for (std::size_t j = i; j < arguments_.size(); ++j) {
        visit(Pair{arguments_[i], levels[arguments_[i]], arguments_[j], levels[arguments_[j]]});
      }
    }
  }

  std::vector<std::size_t> arguments_;
  std::set<Pair> seen_;
};

Levels best_levels(const std::vector<List>& options, const Coverage& coverage, Chooser& chooser) {
  Levels best(options.size());
  for (int candidate = 0; candidate < kCandidatesPerRound; ++candidate) {
    Levels levels(options.size());
    for (std::size_t i = 0; i < options.size(); ++i) {
      std::size_t unused = 1;
      while (unused <= options[i].size() && coverage.has(i, unused)) ++unused;
      levels[i] = unused <= options[i].size() ? unused : chooser.below(options[i].size() + 1);
    }
    if (coverage.gain(levels) > coverage.gain(best)) best = std::move(levels);
  }
  return best;
}

/// Sets as many of the levels as go together, starting at argument `first`, and resets the others.
Sketch apply(Prober& prober, const Sketch& base, const std::vector<List>& options, Levels& levels,
             std::size_t first) {
  const int merit = merit_of(prober.probe(base));
  Sketch sketch = base;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (levels[i] > 0) sketch[i].value = options[i][levels[i] - 1];
  }
  if (merit_of(prober.probe(sketch)) >= merit) return sketch;
  sketch = base;
  for (std::size_t step = 0; step < levels.size(); ++step) {
    const std::size_t i = (first + step) % levels.size();
    if (levels[i] == 0) continue;
    Sketch candidate = with_value(sketch, i, options[i][levels[i] - 1]);
    if (merit_of(prober.probe(candidate)) >= merit) {
      sketch = std::move(candidate);
    } else {
      levels[i] = 0;
    }
  }
  return sketch;
}

}  // namespace

std::vector<Sketch> cover_options(Prober& prober, const Sketch& base, const std::vector<List>& options,
                                  std::size_t pair_rounds) {
  std::vector<Sketch> sketches;
  Coverage coverage(options);
  coverage.add(Levels(options.size()));
  SeededChooser chooser(3);
  for (std::size_t round = 0; round < kMostRounds; ++round) {
    Levels levels = best_levels(options, coverage, chooser);
    if (round == 0) {
      // First the call that users make most: no optional tensors, and nothing else changed.
      Levels plain(options.size());
      for (std::size_t i = 0; i < plain.size(); ++i)
        plain[i] = base[i].is(TypeKind::Tensor) ? options[i].size() : 0;
      if (coverage.gain(plain) > 0) levels = std::move(plain);
    }
    const std::size_t enough = sketches.size() < pair_rounds ? 1 : kSingleWorth;
    if (coverage.gain(levels) < enough) break;
    std::size_t first = 0;
    while (first + 1 < levels.size() && (levels[first] == 0 || coverage.has(first, levels[first]))) ++first;
    Sketch sketch = apply(prober, base, options, levels, first);
    if (coverage.gain(levels) >= enough) sketches.push_back(std::move(sketch));
    coverage.add(levels);
  }
  return sketches;
}

}  // namespace opvet
