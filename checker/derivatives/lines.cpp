#include "checker/derivatives/lines.h"

#include <algorithm>
#include <cmath>

#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/derivatives/directions.h"
#include "model/random.h"

namespace opvet {
namespace {

using Kind = Judgement::Kind;

/// An estimate's error is itself an estimate, so it counts this many times.
constexpr double kSafety = 6;
/// Steeper elements are weighted down, or they would drown the rest.
constexpr double kSteepest = 1e3;

struct Sum {
  double total = 0;
  double squares = 0;
  double magnitudes = 0;

  void add(double term) {
    total += term;
    squares += term * term;
    magnitudes += std::abs(term);
  }
  /// Its typical size, which unlike the total is not small by chance. Only terms with random signs cancel.
  double scale(Weighting weighting = Weighting::Random) const {
    return weighting == Weighting::Random ? std::sqrt(squares) : magnitudes;
  }
};

Sum dot(const Numbers& values, const Numbers& weights) {
  Sum sum;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (weights[i] != 0) sum.add(values[i] * weights[i]);
  }
  return sum;
}

Numbers weights_for(const Estimate& estimate, const Line& line) {
  Numbers weights = random_numbers(estimate.size(), mix(line.seed, stable_hash("weights")));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (line.weighting == Weighting::Positive) weights[i] = std::abs(weights[i]);
    if (line.weighting == Weighting::OfResults) weights[i] = std::copysign(weights[i], estimate[i].result);
    if (line.weighting == Weighting::OfSlopes) weights[i] = std::copysign(weights[i], estimate[i].value);
    // The results that a part of the argument does not reach would only add their rounding.
    if (line.is_partial && estimate[i].value == 0) weights[i] = 0;
    weights[i] *= estimate[i].is_stable() ? kSteepest / std::max(std::abs(estimate[i].value), kSteepest) : 0;
  }
  return weights;
}

/// The pass's derivative of the weighted sum of the outputs along the line.
std::optional<std::pair<Sum, bool>> formula(const Partial& partial, const Pass& pass, const Line& line,
                                            const Numbers& weights) {
  const auto result = pass.forward ? partial.tangent(pass, line.point, line.direction)
                                   : partial.gradient(pass, line.point, weights);
  if (!result) return std::nullopt;
  return std::pair(dot(result->numbers, pass.forward ? weights : line.direction), result->left_out);
}

/// A number may be infinite: that is how an open bound or the maximum norm is asked for.
bool has_finite_arguments(const Trial& trial) {
  bool finite = true;
  for (const Value& value : trial.values()) {
    if (const auto* number = value.get_if<double>()) finite = finite && !std::isnan(*number);
  }
  return finite && std::ranges::all_of(trial.arguments().originals(), [](const at::Tensor& tensor) {
           return !is_inexact(tensor) || std::ranges::all_of(to_numbers(tensor), [](double number) {
             return std::isfinite(number);
           });
         });
}

bool is_regular(const Trial& trial, const Estimate& estimate) {
  return std::ranges::all_of(estimate, &Slope::is_stable) && has_finite_arguments(trial);
}

}  // namespace

Numbers LineComparer::direction(std::uint64_t seed) const {
  Numbers direction = random_direction(partial_.argument(), structure, seed);
  for (double& component : direction) component *= reach;
  return direction;
}

LineVerdict LineComparer::compare_along(Line line) {
  Estimate estimate = estimate_derivative(function_, line.point, line.direction, line.step);
  if (!is_usable(estimate)) return {};
  if (!std::ranges::all_of(estimate, &Slope::is_stable) && avoid_singular_elements(line, estimate)) {
    if (std::ranges::all_of(line.direction, [](double component) { return component == 0; })) return {};
    line.skirts_singularity = true;
    estimate = estimate_derivative(function_, line.point, line.direction, line.step);
  }
  const LineVerdict comparison = compare(line, estimate);
  if (comparison.kind != Kind::Wrong) return comparison;

  std::vector<Numbers> asides;
  for (std::uint64_t i = 0; i < 3; ++i) asides.push_back(direction(mix(line.seed, i)));
  // Whatever slope a flat result may hide, it is not NaN.
  if (std::isfinite(comparison.formula)) discard_stairs(estimate, function_, line.point, line.direction);
  return compare(
      line, cross_examine(std::move(estimate), function_, line.point, line.direction, line.step, asides));
}

/// Where some results are not smooth, the gradient may rightly be NaN in the elements that feed them. Keeps
/// the direction off those, and says whether there were any.
bool LineComparer::avoid_singular_elements(Line& line, const Estimate& estimate) const {
  const auto gradient = partial_.gradient(passes_.front(), line.point, weights_for(estimate, line));
  if (!gradient || structure != Structure::General) return false;
  bool any = false;
  for (std::size_t i = 0; i < line.direction.size(); ++i) {
    if (std::isfinite(gradient->numbers[i]) || line.direction[i] == 0) continue;
    line.direction[i] = 0;
    any = true;
  }
  return any;
}

Tolerance LineComparer::tolerance() const {
  const Tolerance claimed = trial_.subject().claims.tolerance.value_or(Tolerance{});
  return {
      std::max({claimed.relative, function_.epsilon > kDoubleEpsilon ? 2e-3 : 1e-4, 8 * function_.epsilon}),
      claimed.absolute};
}

LineVerdict LineComparer::compare(const Line& line, const Estimate& estimate) {
  if (!is_usable(estimate)) return {};
  const Numbers all_weights = weights_for(estimate, line);
  LineVerdict overall;
  for (const Pass& pass : passes_) {
    const Numbers weights = partial_.restricted(all_weights, pass);
    const auto given = formula(partial_, pass, line, weights);
    if (!given) continue;
    const auto& [sum, left_out] = *given;
    Sum reference;
    Sum error;
    double largest = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      reference.add(weights[i] * estimate[i].value);
      error.add(weights[i] * estimate[i].error());
      largest = std::max(largest, std::abs(estimate[i].result));
    }
    const LineVerdict wrong{Kind::Wrong, &pass, left_out, sum.total, reference.total};
    if (!std::isfinite(sum.scale())) {
      if (std::isfinite(sum.total) || line.skirts_singularity || !is_regular(trial_, estimate)) continue;
      ++runs_;
      return wrong;
    }
    const double scale = std::max(sum.scale(line.weighting), reference.scale(line.weighting));
    const double noise = (function_.is_half() ? kSafety / 3 : kSafety) * error.scale(line.weighting);
    ++runs_;
    if (std::abs(sum.total - reference.total) >
        noise + (tolerance().relative * scale) + tolerance().absolute) {
      return wrong;
    }
    // Agreement within an error as large as the derivative says nothing.
    const double telling = std::max((function_.is_half() ? 0.5 : 0.1) * scale, 1e-6 * std::min(largest, 1.0));
    if (scale == 0 || noise <= telling) overall.kind = Kind::Right;
  }
  return overall;
}

std::optional<std::pair<double, double>> LineComparer::contradiction(const Numbers& point,
                                                                     std::uint64_t seed) {
  const auto forward = std::ranges::find_if(passes_, &Pass::forward);
  if (forward == passes_.end() || forward == passes_.begin() || !has_finite_arguments(trial_))
    return std::nullopt;
  std::pair<double, double> totals;
  for (std::uint64_t attempt = 0; attempt < 2; ++attempt) {
    const Line line{point, direction(mix(seed, attempt))};
    const Numbers weights = random_numbers(partial_.output_size(), mix(seed, attempt + 2));
    const auto pulled = formula(partial_, passes_.front(), line, weights);
    const auto pushed = formula(partial_, *forward, line, weights);
    if (!pulled || !pushed) return std::nullopt;
    totals = {pulled->first.total, pushed->first.total};
    const double scale = std::max({pulled->first.scale(), pushed->first.scale(), 1.0});
    const bool differ = std::abs(totals.first - totals.second) >
                        (tolerance().relative + 0.01) * (function_.is_half() ? 6 : 1) * scale;
    if (!differ) return std::nullopt;
  }
  ++runs_;
  return totals;
}

}  // namespace opvet
