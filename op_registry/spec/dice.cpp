#include "op_registry/spec/dice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "op_registry/spec/arithmetic.h"

namespace opvet {
namespace {

template <class Number>
void require_range(Number low, Number high) {
  if (low <= high) return;
  throw DeadEnd(fmt::format("the range {}..{} is empty", low, high));
}

}  // namespace

Dice Dice::for_elements(Chooser& chooser) {
  Dice dice(chooser, Reach::Small);
  dice.spread_ = true;
  return dice;
}

std::size_t Dice::turn(const void* site, std::size_t count) {
  const std::size_t taken = chooser_.below(count);
  if (reach_ == Reach::Small && !spread_) turns_.emplace(site, taken);
  return taken;
}

Value Dice::between(const void* site, const Value& low, const Value& high) {
  if (!low.is<double>() && !high.is<double>()) {
    require_range(as_integer(low), as_integer(high));
    const std::int64_t drawn = draw_between(chooser_, as_integer(low), as_integer(high));
    // Small numbers are often modes; larger ones are alike.
    if (reach_ == Reach::Small && !spread_) turns_.emplace(site, std::clamp<std::int64_t>(drawn, -1, 2));
    return drawn;
  }
  const ValueRange range{.low = as_real(low), .high = as_real(high)};
  require_range(range.low, range.high);
  if (range.low == range.high) return range.low;
  if (!spread_ || !std::isfinite(range.high - range.low)) return draw_float(chooser_, reach_, range);
  constexpr std::uint64_t kPlaces = 1021;  // A prime, so that values seldom land on whole numbers.
  const double place = static_cast<double>(chooser_.below(kPlaces - 1) + 1) / kPlaces;
  return range.low + ((range.high - range.low) * place);
}

std::int64_t Dice::size(std::int64_t low, std::int64_t high) {
  require_range(low, high);
  std::int64_t drawn = std::min(draw_size(chooser_, reach_, low, high), std::max(room_, low + 2));
  if (edges_ && one_in(chooser_, 3))
    drawn = std::clamp<std::int64_t>(draw_between(chooser_, 0, 1), low, high);
  if (sizes_.size() < chosen_.size()) drawn = std::clamp(chosen_[sizes_.size()], low, high);
  room_ /= std::max<std::int64_t>(drawn, 1);
  return sizes_.emplace_back(drawn);
}

std::int64_t Dice::rank(std::int64_t low, std::int64_t high) {
  require_range(low, high);
  const std::int64_t drawn = draw_rank(chooser_, reach_, low, high);
  if (edges_) return one_in(chooser_, 3) ? low : drawn;
  return drawn;
}

void Dice::fill(TensorValue& tensor, const ValueRange& range) {
  if (!tensor.data)
    tensor.data = draw_elements(chooser_, reach_, tensor.dtype, element_count(tensor.shape), range);
}

}  // namespace opvet
