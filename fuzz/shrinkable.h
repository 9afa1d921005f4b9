#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "fuzz/drawn.h"

namespace opvet {

/// A drawn call, which offers simpler calls that the generator could have drawn too.
class Shrinkable {
 public:
  /// Nothing if there is no call to draw; the generator's `failure` then has the reason.
  static std::optional<Shrinkable> draw(std::shared_ptr<Generator> generator, Reach reach,
                                        std::uint64_t seed);

  const Call& call() const { return drawn_.call; }

  /// Each distinct simpler call in turn, until one round of all the edits is done.
  std::optional<Shrinkable> next_simpler();

 private:
  Shrinkable(std::shared_ptr<Generator> generator, Reach reach, Drawn drawn, std::size_t first_step);

  std::shared_ptr<Generator> generator_;
  Reach reach_;
  Drawn drawn_;
  std::size_t first_step_;  ///< The step that led here.
  std::size_t step_ = 0;
  std::size_t steps_taken_ = 0;
  std::vector<Answers> edits_;
  std::size_t next_edit_ = 0;
  std::set<std::uint64_t> seen_;
};

}  // namespace opvet
