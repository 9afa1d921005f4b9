#include "fuzz/shrinkable.h"

#include "fuzz/edits.h"
#include "model/call_codec.h"
#include "model/random.h"

namespace opvet {

Shrinkable::Shrinkable(std::shared_ptr<Generator> generator, Reach reach, Drawn drawn, std::size_t first_step)
    : generator_(std::move(generator)),
      reach_(reach),
      drawn_(std::move(drawn)),
      first_step_(first_step),
      seen_({hash_of(drawn_.call)}) {}

std::optional<Shrinkable> Shrinkable::draw(std::shared_ptr<Generator> generator, Reach reach,
                                           std::uint64_t seed) {
  constexpr int kMostAttempts = 300;
  Random random(seed);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    auto drawn = draw_recorded(*generator, reach, [&](std::uint64_t bound) { return random.below(bound); });
    if (drawn) return Shrinkable(std::move(generator), reach, *std::move(drawn), 0);
  }
  return std::nullopt;
}

std::optional<Shrinkable> Shrinkable::next_simpler() {
  while (next_edit_ < edits_.size() || steps_taken_ < edit_steps(drawn_)) {
    if (next_edit_ == edits_.size()) {
      step_ = (first_step_ + steps_taken_++) % edit_steps(drawn_);
      edits_ = edits_at(*generator_, reach_, drawn_, step_);
      next_edit_ = 0;
      continue;
    }
    std::optional<Drawn> edited = redraw(*generator_, reach_, edits_[next_edit_++]);
    if (!edited || !is_simpler(*edited, drawn_) || !seen_.insert(hash_of(edited->call)).second) continue;
    return Shrinkable(generator_, reach_, *std::move(edited), step_);
  }
  return std::nullopt;
}

}  // namespace opvet
