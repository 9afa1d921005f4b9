// The edits of a call's answers that are worth trying in order to shrink it. They come in steps, so that
// after a success a shrinker can go on from the same step rather than start again.
#pragma once

#include <vector>

#include "fuzz/drawn.h"

namespace opvet {

std::size_t edit_steps(const Drawn& drawn);

/// The edits of one step, boldest first. The early steps make tensors smaller, and the later simplify the
/// rest.
std::vector<Answers> edits_at(Generator& generator, Reach reach, const Drawn& drawn, std::size_t step);

}  // namespace opvet
