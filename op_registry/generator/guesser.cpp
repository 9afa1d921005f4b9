#include "op_registry/generator/guesser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "op_registry/binding.h"
#include "op_registry/departures.h"
#include "op_registry/generator/family.h"
#include "op_registry/generator/reshape.h"
#include "op_registry/generator/safety.h"
#include "op_registry/generator/samples.h"

namespace opvet {
namespace {

constexpr int kCrashesPerFamily = 6;

Latitude latitude_of(const Part& part) {
  if (part.parameter->is_out() ||
      any_among(words_of(part.parameter->name), "perm permute permutation pivots"))
    return Latitude::Fixed;
  return part.fill == Filling::Any     ? Latitude::Any
         : part.fill == Filling::Index ? Latitude::Indices
                                       : Latitude::Fixed;
}

class Guesser final : public Generator {
 public:
  Guesser(const OperatorInfo& info, Executor& executor, bool brief) : prober_(info, executor, brief) {
    if (std::optional<std::string> reason = reason_not_to_guess(info, executor.has_device()))
      discovery_ = Discovery{.failure = std::move(*reason)};
  }

  std::vector<Call> samples(std::uint64_t seed) override { return samples_of(prober_, discovery(), seed); }

  std::optional<Call> draw(Chooser& chooser, Reach reach) override {
    if (discovery().sketches.empty()) return std::nullopt;
    if (ranks_.empty()) learn_ranks();
    const std::int64_t wanted = draw_rank(chooser, reach);
    Rank& rank = std::ranges::min_element(ranks_, {}, [&](const auto& entry) {
                   return std::abs(entry.first - wanted);
                 })->second;
    if (!rank.relatives) rank.relatives = relatives_of(rank.sketch);
    // Answer 0 and two thirds of all keep to the rank's own family.
    const std::size_t count = rank.relatives->size();
    const std::size_t answer = chooser.below(std::max<std::size_t>(3 * count, 1));
    const Sketch& sketch =
        count == 0 || answer < 2 * count ? rank.sketch : (*rank.relatives)[answer - (2 * count)];
    std::optional<Call> call = family_of(sketch).draw(chooser, reach);
    if (!call) return std::nullopt;
    return with_unusual_marked(prober_.info(), typical_, std::move(*call));
  }

  Shape free_sizes(std::uint64_t /*seed*/) override {
    Shape sizes;
    if (discovery().sketches.empty()) return sizes;
    for (const Tie& tie : free_ties()) sizes.push_back(tie.count * tie.sites.front().factor);
    return sizes;
  }

  std::optional<Call> far_call(const Shape& sizes, Special special, std::uint64_t seed) override {
    if (discovery().sketches.empty()) return std::nullopt;
    Sketch sketch = discovery().sketches.front();
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Tie& tie = free_ties().at(i);
      const std::int64_t factor = tie.sites.front().factor;
      sketch = with_count(std::move(sketch), tie, (sizes[i] + factor - 1) / factor);
    }
    SeededChooser chooser(seed);
    std::optional<Call> call = fill_in(prober_.info(), sketch, chooser, Reach::Small, kMaxFarElements);
    if (!call || special == Special::None) return call;
    std::vector<Value> values = bind_call(prober_.info(), *call);
    std::vector<Latitude> latitudes(sketch.size());
    std::ranges::transform(sketch, latitudes.begin(), latitude_of);
    if (!make_special(special, values, latitudes)) return std::nullopt;
    return make_call(prober_.info(), std::move(values), Origin::Guessed);
  }

  std::string failure() const override { return discovery_ ? discovery_->failure : std::string(); }

 private:
  struct Rank {
    Sketch sketch;
    std::optional<std::vector<Sketch>> relatives;
  };

  const Discovery& discovery() {
    if (!discovery_) discovery_ = discover(prober_);
    return *discovery_;
  }

  const std::vector<Tie>& free_ties() {
    if (free_ties_) return *free_ties_;
    free_ties_ = learn_ties(prober_, discovery().sketches.front(), effort_for(prober_).tie_probes).ties;
    std::erase_if(*free_ties_, [](const Tie& tie) { return !tie.has_tensor(); });
    return *free_ties_;
  }

  const Family& family_of(const Sketch& sketch) {
    prober_.allow_crashes(kCrashesPerFamily);
    return families_.try_emplace(key_of(sketch), prober_, sketch).first->second;
  }

  void learn_ranks() {
    const Sketch& first = discovery().sketches.front();
    typical_ = typical_values(prober_, discovery());
    const Ties& ties = family_of(first).ties();
    ranks_[std::ssize(primary_shape(first))] = {first};
    for (std::int64_t rank = 0; rank <= kMaxDrawnRank; ++rank) {
      std::optional<Sketch> sketch = at_rank(prober_, first, ties, rank);
      if (!sketch) sketch = at_rank(prober_, discovery().least, ties, rank);
      if (sketch) ranks_.try_emplace(rank, Rank{std::move(*sketch)});
    }
  }

  std::vector<Sketch> relatives_of(const Sketch& sketch) {
    const Family& family = family_of(sketch);
    std::vector<Sketch> relatives = relistings_of(prober_, sketch);
    relatives.insert(relatives.end(), family.relatives().begin(), family.relatives().end());
    std::ranges::move(broadcasts_of(prober_, sketch, family.ties(), Reach::Wide),
                      std::back_inserter(relatives));
    const std::vector<Sketch>& found = discovery().sketches;
    if (sketch == found.front()) relatives.insert(relatives.end(), found.begin() + 1, found.end());
    return relatives;
  }

  Prober prober_;
  std::optional<Discovery> discovery_;
  std::vector<Value> typical_;
  std::optional<std::vector<Tie>> free_ties_;
  std::map<std::int64_t, Rank> ranks_;  ///< By the primary tensor's rank.
  std::map<std::string, Family> families_;
};

}  // namespace

std::unique_ptr<Generator> make_guesser(const OperatorInfo& info, Executor& executor, bool brief) {
  return std::make_unique<Guesser>(info, executor, brief);
}

}  // namespace opvet
