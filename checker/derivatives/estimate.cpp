#include "checker/derivatives/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checker/compare/numbers.h"

namespace opvet {
namespace {

constexpr std::array kDoubleSteps = {0x1p-20, 0x1p-14, 0x1p-8, 0x1p-4};
constexpr std::array kSingleSteps = {0x1p-8, 0x1p-11, 0x1p-4};
constexpr std::array kHalfSteps = {0x1p-5, 0x1p-4};
constexpr std::array kBFloat16Steps = {0x1p-3, 0x1p-4};

/// The points aside lie this many steps away, so that a kink at the point itself is out of their reach.
constexpr double kAsideSteps = 6;
constexpr double kLeastHalfResult = 0x1p-6;

bool moves(const Slope& slope) {
  return std::isfinite(slope.spread) && (slope.value != 0 || slope.spread != 0);
}

void widen(Slope& slope, double spread) {
  if (std::isnan(spread) || spread > slope.spread) slope.spread = spread;
}

/// It fits in half precision, and is not an integer.
bool is_short_fraction(double number) {
  int exponent = 0;
  const double significand = std::ldexp(std::frexp(number, &exponent), 11);
  return significand == std::trunc(significand) && number != std::trunc(number);
}

/// Results of any size may be what is left of terms near 1, so their rounding counts as that of 1. Tiny
/// results that all move smoothly are rounded at their own size.
void scale_to_tiny_results(Estimate& estimate, double epsilon, double step) {
  double largest = 0;
  for (const Slope& slope : estimate) {
    const bool moves_smoothly = slope.value != 0 && slope.spread <= 1e-3 * std::abs(slope.value);
    if (slope.result != 0 && !moves_smoothly) return;
    largest = std::max(largest, std::abs(slope.result));
  }
  if (largest == 0 || largest > 1) return;
  for (Slope& slope : estimate) slope.rounding = epsilon * largest / step;
}

}  // namespace

void discard_stairs(Estimate& estimate, const RealFunction& function, const Numbers& point,
                    const Numbers& direction) {
  const double reach = 2 * std::ranges::max(function.steps());
  const auto left = function.evaluate(moved(point, direction, -reach));
  const auto centre = function.evaluate(point);
  const auto right = function.evaluate(moved(point, direction, reach));
  for (std::size_t i = 0; left && centre && right && i < estimate.size(); ++i) {
    const bool moves_left = (*left)[i] != (*centre)[i];
    const bool moves_right = (*right)[i] != (*centre)[i];
    const bool is_stair = (moves_left && moves_right) || (moves_left && is_short_fraction((*left)[i])) ||
                          (moves_right && is_short_fraction((*right)[i]));
    if (is_stair && !moves(estimate[i])) estimate[i].spread = INFINITY;
  }
}

std::span<const double> RealFunction::steps() const {
  if (epsilon <= kDoubleEpsilon) return kDoubleSteps;
  if (epsilon <= kSingleEpsilon) return kSingleSteps;
  if (epsilon <= kHalfEpsilon) return kHalfSteps;
  if (epsilon <= kBFloat16Epsilon) return kBFloat16Steps;
  return {};
}

bool Slope::is_stable() const {
  return std::isfinite(spread) && spread <= (0.02 * std::abs(value)) + (20 * rounding);
}

Estimate estimate_derivative(const RealFunction& function, const Numbers& point, const Numbers& direction,
                             double step) {
  std::array<Numbers, 5> results;
  for (std::size_t k = 0; k < results.size(); ++k) {
    auto result = function.evaluate(moved(point, direction, (static_cast<double>(k) - 2) * step));
    if (!result) return {};
    results[k] = std::move(*result);
  }
  const auto& [far_left, left, centre, right, far_right] = results;
  // Half precision has no digits to spare for terms near 1 that may have cancelled.
  const double least = function.is_half() ? std::clamp(largest_of(centre), kLeastHalfResult, 1.0) : 1.0;
  Estimate estimate(centre.size());
  for (std::size_t i = 0; i < centre.size(); ++i) {
    const double narrow = (right[i] - left[i]) / (2 * step);
    const double wide = (far_right[i] - far_left[i]) / (4 * step);
    // Central differences are blind to a kink at the centre. The fourth difference sees it, and not
    // curvature.
    const double near_bend = (right[i] - centre[i]) + (left[i] - centre[i]);
    const double far_bend = (far_right[i] - centre[i]) + (far_left[i] - centre[i]);
    const double kink = ((4 * near_bend) - far_bend) / (2 * step);
    estimate[i] = {.value = ((4 * narrow) - wide) / 3,
                   .spread = std::abs(narrow - wide) + std::abs(kink),
                   .rounding = function.epsilon * std::max(std::abs(centre[i]), least) / step,
                   .result = centre[i]};
  }
  if (function.has_tiny_results) scale_to_tiny_results(estimate, function.epsilon, step);
  return estimate;
}

bool is_usable(const Estimate& estimate) {
  const auto moving = std::ranges::count_if(estimate, moves);
  const auto steady =
      std::ranges::count_if(estimate, [](const Slope& s) { return moves(s) && s.is_stable(); });
  return 2 * steady >= moving && std::ranges::any_of(estimate, &Slope::is_stable);
}

Estimate cross_examine(Estimate estimate, const RealFunction& function, const Numbers& point,
                       const Numbers& direction, double step, std::span<const Numbers> asides) {
  for (const double other_step : function.steps()) {
    if (other_step == step) continue;
    const Estimate other = estimate_derivative(function, point, direction, other_step);
    std::ptrdiff_t contradicted = 0;
    for (std::size_t i = 0; i < other.size(); ++i) {
      const double gap = std::abs(other[i].value - estimate[i].value);
      if (gap > 2 * (other[i].error() + estimate[i].error())) {
        widen(estimate[i], gap);
        if (!estimate[i].is_stable()) ++contradicted;
      }
    }
    if (10 * contradicted > std::ranges::count_if(estimate, moves)) return {};
  }
  const double reach = (function.is_half() ? kAsideSteps / 2 : kAsideSteps) * step;
  for (const Numbers& aside : asides) {
    const auto left = estimate_derivative(function, moved(point, aside, -reach), direction, step);
    const auto right = estimate_derivative(function, moved(point, aside, reach), direction, step);
    if (left.empty() || right.empty()) return {};
    for (std::size_t i = 0; i < estimate.size(); ++i) {
      widen(estimate[i], std::abs(((left[i].value + right[i].value) / 2) - estimate[i].value));
    }
  }
  return estimate;
}

Numbers moved(Numbers point, const Numbers& direction, double step) {
  if (step == 0) return point;
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (direction[i] != 0) point[i] += step * direction[i];
  }
  return point;
}

}  // namespace opvet
