// A generator turns a sequence of answers into a call. Keeping the answers beside the call lets a shrinker
// edit them and draw again, so that every smaller call still keeps the operator's constraints.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "op_registry/generator/generator.h"

namespace opvet {

using Answers = std::vector<std::uint64_t>;

struct Drawn {
  Call call;
  Answers answers;
  Answers bounds;  ///< What each answer had to stay below.
};

/// Draws with the answers that `source` gives for each bound.
std::optional<Drawn> draw_recorded(Generator& generator, Reach reach,
                                   const std::function<std::uint64_t(std::uint64_t bound)>& source);

/// Draws with these answers, cut down to their bounds, and then with zeros.
std::optional<Drawn> redraw(Generator& generator, Reach reach, const Answers& answers);

/// Fewer elements; or else fewer tensors and dimensions; or else fewer, or else smaller, answers.
bool is_simpler(const Drawn& a, const Drawn& b);

/// The shapes of the call's tensors, in order.
std::vector<Shape> shapes_of(const Call& call);

}  // namespace opvet
