// Finite differences that know their own error. An estimate is judged element by element, so that a kink, a
// jump or a NaN in one element of a result leaves the others usable.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "checker/variants/retype.h"
#include "checker/variants/values.h"

namespace opvet {

struct RealFunction {
  /// Always as many numbers; nothing where the function is not defined.
  std::function<std::optional<Numbers>(const Numbers&)> evaluate;
  double epsilon = kDoubleEpsilon;  ///< Of the least precise dtype among its argument and its results.

  /// They are all far below 1, and not as what is left of larger terms that cancel.
  bool has_tiny_results = false;

  /// The step sizes that suit that precision, best first; none in float8.
  std::span<const double> steps() const;
  bool is_half() const { return epsilon > kSingleEpsilon; }
};

/// One element of a directional derivative.
struct Slope {
  double value = 0;
  double spread = 0;    ///< How far the ways of estimating it lie apart; not finite if a result wasn't.
  double rounding = 0;  ///< What the precision of the results alone explains.
  double result = 0;    ///< At the point itself.

  double error() const { return spread + rounding; }
  bool is_stable() const;
};

using Estimate = std::vector<Slope>;

/// The derivative at `point` along `direction`, from five evaluations; empty if one of them is not defined.
Estimate estimate_derivative(const RealFunction& function, const Numbers& point, const Numbers& direction,
                             double step);

/// At least half of the finite elements that move at all are stable.
bool is_usable(const Estimate& estimate);

/// Tests the estimate against other step sizes, and against the points on either side along each of `asides`,
/// and widens its errors to cover what they say. This exposes what five evaluations on one line cannot: ties,
/// and results rounded more coarsely than their dtype. The result is empty if the estimate is refuted.
Estimate cross_examine(Estimate estimate, const RealFunction& function, const Numbers& point,
                       const Numbers& direction, double step, std::span<const Numbers> asides);

/// Takes out the elements that are flat here, but further off move on both sides or to a rounded value: they
/// may be a slope, rounded.
void discard_stairs(Estimate& estimate, const RealFunction& function, const Numbers& point,
                    const Numbers& direction);

/// `point + step * direction`
Numbers moved(Numbers point, const Numbers& direction, double step);

}  // namespace opvet
