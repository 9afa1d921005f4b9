#include "checker/checks/composite/choices.h"

#include <algorithm>
#include <bit>
#include <set>

#include "model/random.h"

namespace opvet {
namespace {

constexpr std::size_t kLeastAtEachEnd = 12;

/// Collects choices, wrapping all the written tensors wherever the uses call for it.
class Collector {
 public:
  explicit Collector(const std::vector<Candidate>& candidates) : candidates_(candidates) {}

  template <class F>
  void add(const F& is_wrapped) {
    Choice choice(candidates_.size(), '0');
    bool wrap_written = false;
    for (std::size_t i = 0; i < choice.size(); ++i) {
      if (!is_wrapped(i)) continue;
      choice[i] = '1';
      wrap_written = wrap_written || candidates_[i].use != Candidate::Use::Later;
    }
    for (std::size_t i = 0; i < choice.size(); ++i) {
      if (wrap_written && candidates_[i].use == Candidate::Use::Written) choice[i] = '1';
    }
    choices_.insert(std::move(choice));
  }

  std::size_t size() const { return choices_.size(); }
  std::vector<Choice> list() const { return {choices_.begin(), choices_.end()}; }

 private:
  const std::vector<Candidate>& candidates_;
  std::set<Choice> choices_;
};

/// Empty if there are too many.
std::vector<Choice> every_choice(const std::vector<Candidate>& candidates, std::size_t most) {
  // The written tensors go together, so they share bit 0.
  std::vector<std::size_t> bit_of;
  std::size_t bits = std::ranges::count(candidates, Candidate::Use::Written, &Candidate::use) == 0 ? 0 : 1;
  for (const Candidate& candidate : candidates)
    bit_of.push_back(candidate.use == Candidate::Use::Written ? 0 : bits++);
  if (bits > static_cast<std::size_t>(std::bit_width(most))) return {};
  Collector collector(candidates);
  for (std::size_t mask = 0; mask < std::size_t{1} << bits; ++mask) {
    collector.add([&](std::size_t i) { return ((mask >> bit_of[i]) & 1U) != 0; });
  }
  return collector.size() <= most ? collector.list() : std::vector<Choice>{};
}

std::vector<Choice> covering_choices(const std::vector<Candidate>& candidates, std::uint64_t seed,
                                     std::size_t most) {
  Collector collector(candidates);
  collector.add([](std::size_t /*i*/) { return false; });
  collector.add([](std::size_t /*i*/) { return true; });

  // One wrapped tensor at a time covers the mixed pairs, and names the culprit. A long list would take the
  // square of its length, so there only those at both ends are, and each bit of the tensors' numbers splits
  // them.
  const std::size_t count = candidates.size();
  const std::size_t ends = std::max(most / 16, kLeastAtEachEnd);
  for (std::size_t alone = 0; alone < count; ++alone) {
    if (alone < ends || count - alone <= ends) collector.add([&](std::size_t i) { return i == alone; });
  }
  for (std::size_t bit = 1; count > 2 * ends && bit < count; bit *= 2) {
    collector.add([&](std::size_t i) { return (i & bit) != 0; });
    collector.add([&](std::size_t i) { return (i & bit) == 0; });
  }
  if (count > 2 * ends)
    collector.add([&](std::size_t i) { return candidates[i].use == Candidate::Use::Later; });
  Random random(seed);
  for (std::size_t drawn = collector.size(); drawn < most / 4; ++drawn) {
    collector.add([&](std::size_t /*i*/) { return random.below(2) == 1; });
  }
  return collector.list();
}

}  // namespace

Choices make_choices(const std::vector<Candidate>& candidates, std::uint64_t seed, std::size_t most) {
  std::vector<Choice> all = every_choice(candidates, most);
  if (!all.empty()) return {std::move(all), true};
  return {covering_choices(candidates, seed, most), false};
}

}  // namespace opvet
