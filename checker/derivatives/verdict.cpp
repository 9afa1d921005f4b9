#include "checker/derivatives/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/derivatives/directions.h"
#include "model/random.h"

namespace opvet {
namespace {

using Kind = Judgement::Kind;

/// How far to move off a kink or a tie.
constexpr double kNudge = 0x1p-6;
/// An estimate's error is itself an estimate, so it counts this many times.
constexpr double kSafety = 6;
/// Steeper elements are weighted down, or they would drown the rest.
constexpr double kSteepest = 1e3;

/// Random directions dilute an error of low rank, such as a missing mean, once a tensor has about this many
/// elements.
constexpr std::size_t kDiluting = 16;

/// An argument whose elements are all below this may matter at its own scale, as a norm's does.
constexpr double kSmallArgument = 0.25;

/// The signs of the weights of the outputs.
enum class Weighting : std::uint8_t { Random, Positive, OfResults, OfSlopes };

/// A line along which the errors of a usual slip add up, where a random one lets them cancel.
struct CoherentLine {
  std::string_view along;
  Weighting weighting;
  /// What the size of a random component is multiplied by, given the element and whether it ends a row.
  double (*factor)(double element, bool is_last);
};

/// The first two show an error of low rank. Half precision needs the others, as its tolerance is wide.
constexpr std::size_t kLinesInAnyPrecision = 2;
constexpr auto kCoherentLines = std::to_array<CoherentLine>({
    {"the argument itself", Weighting::OfResults,
     [](double element, bool) { return std::clamp(element, -1.0, 1.0); }},
    {"a positive direction", Weighting::Positive, [](double, bool) { return 1.0; }},
    {"its positive elements", Weighting::OfSlopes,
     [](double element, bool) { return element > 0 ? 1.0 : 0.0; }},
    {"its negative elements", Weighting::OfSlopes,
     [](double element, bool) { return element < 0 ? 1.0 : 0.0; }},
    {"its last column", Weighting::OfSlopes, [](double, bool is_last) { return is_last ? 1.0 : 0.0; }},
});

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

/// Where and how a derivative is taken.
struct Line {
  Numbers point;
  Numbers direction;
  double step = 0;
  std::uint64_t seed = 0;
  Weighting weighting = Weighting::Random;
  bool skirts_singularity = false;  ///< The direction leaves out elements whose gradient is not finite.
  bool is_partial = false;
};

struct Comparison {
  Kind kind = Kind::Unsure;
  const Pass* pass = nullptr;  ///< The one that is wrong.
  bool left_out = false;
  double formula = 0;
  double reference = 0;
  std::string_view along = "a random direction";
};

class Judge {
 public:
  Judge(const Trial& trial, std::size_t slot, const std::vector<Pass>& passes)
      : trial_(trial),
        name_(trial.slots()[slot].name),
        argument_(trial.argument_name(slot)),
        passes_(passes),
        partial_(trial, slot),
        function_(partial_.function()),
        seed_(mix(trial.seed(), slot)),
        structure_(trial.subject().claims.argument(argument_).structure) {}

  Judgement run() {
    Judgement verdict = within_structure();
    if (const double largest = largest_of(point(/*nudged=*/false));
        verdict.kind == Kind::Unsure && largest > 0 && largest < kSmallArgument) {
      reach_ = largest;
      verdict = within_structure();
    }
    if (verdict.kind != Kind::Right) verdict = within_apparent_structures().value_or(verdict);
    if (verdict.kind == Kind::Unsure) verdict = against_each_other().value_or(verdict);
    verdict.runs = runs_;
    return verdict;
  }

 private:
  Numbers direction(std::uint64_t seed) const {
    Numbers direction = random_direction(partial_.argument(), structure_, seed);
    for (double& component : direction) component *= reach_;
    return direction;
  }

  Numbers point(bool nudged) const {
    Numbers given = to_numbers(partial_.argument());
    return nudged ? moved(std::move(given), direction(mix(seed_, stable_hash("nudge"))), kNudge) : given;
  }

  Judgement within_structure() {
    if (function_.steps().empty()) return {Kind::Unsure, "it runs only in float8"};
    for (const double step : function_.steps()) {
      for (const bool nudged : {false, true}) {
        if (auto verdict = at_point(nudged, step)) return *verdict;
      }
    }
    return {Kind::Unsure, "finite differences are unstable or not finite, at these values and near them"};
  }

  /// The operator gets the benefit of the doubt: it is wrong only if it is so within each.
  std::optional<Judgement> within_apparent_structures() {
    std::optional<Judgement> mildest;
    for (const Structure structure : apparent_structures(partial_.argument(), function_)) {
      structure_ = structure;
      Judgement verdict = within_structure();
      if (verdict.kind == Kind::Right) return verdict;
      if (!mildest || mildest->kind == Kind::Wrong) mildest = std::move(verdict);
    }
    return mildest;
  }

  std::optional<Judgement> at_point(bool nudged, double step) {
    // An error may be nearly orthogonal to a direction, and with a wide tolerance that is not rare.
    const int agreements_needed = function_.epsilon > kDoubleEpsilon ? 3 : 1;
    int agreements = 0;
    bool suspect = false;
    for (std::uint64_t attempt = 0; attempt < 4; ++attempt) {
      const std::uint64_t seed = mix(seed_, attempt);
      const Comparison comparison =
          along_line({point(nudged), direction(seed), step, seed,
                      function_.is_half() ? Weighting::OfSlopes : Weighting::Random});
      if (comparison.kind == Kind::Wrong && std::exchange(suspect, true)) return accuse(comparison, nudged);
      if (comparison.kind == Kind::Unsure && attempt == 0) break;
      if (comparison.kind == Kind::Right) ++agreements;
      if (agreements == agreements_needed && !suspect) break;
    }
    if (agreements == 0 || suspect) return std::nullopt;
    for (const CoherentLine& kind :
         std::span(kCoherentLines)
             .first(function_.is_half() ? kCoherentLines.size() : kLinesInAnyPrecision)) {
      if (number_count(partial_.argument()) < kDiluting || structure_ != Structure::General) break;
      const Comparison comparison = along_coherent_line(nudged, step, kind, 0);
      if (comparison.kind == Kind::Wrong && along_coherent_line(nudged, step, kind, 1).kind == Kind::Wrong)
        return accuse(comparison, nudged);
    }
    return Judgement{Kind::Right};
  }

  Comparison along_coherent_line(bool nudged, double step, const CoherentLine& kind, std::uint64_t attempt) {
    const std::uint64_t seed = mix(seed_, attempt);
    const auto width = static_cast<std::size_t>(partial_.argument().size(-1));
    Line line{point(nudged), direction(seed), step, seed, kind.weighting};
    for (std::size_t i = 0; i < line.point.size(); ++i) {
      if (line.direction[i] != 0)
        line.direction[i] = std::abs(line.direction[i]) * kind.factor(line.point[i], (i + 1) % width == 0);
    }
    line.skirts_singularity = true;  // It does not move the zeros.
    line.is_partial = kind.weighting == Weighting::OfSlopes;
    Comparison comparison = along_line(std::move(line));
    comparison.along = kind.along;
    return comparison;
  }

  /// Flat wherever it is tried, and yet not constant, as `round` is and `relu` is not. A guess may leave a
  /// step function just one step, as a quantizer has between equal bounds.
  bool is_staircase() const {
    const std::optional<Numbers> here = function_.evaluate(point(/*nudged=*/false));
    const Numbers along = direction(seed_);
    bool changes = false;
    for (const double distance : {0.7, -0.7, 9.3, -9.3}) {
      const Numbers there = moved(point(/*nudged=*/false), along, distance);
      const Estimate slopes = estimate_derivative(function_, there, along, function_.steps().front());
      if (std::ranges::any_of(slopes,
                              [](const Slope& slope) { return slope.is_stable() && slope.value != 0; }))
        return false;
      changes = changes || (!slopes.empty() && function_.evaluate(there) != here);
    }
    return changes || trial_.call().origin == Origin::Guessed;
  }

  Judgement accuse(const Comparison& wrong, bool nudged) const {
    // A sampler's gradient is that of its expectation, or none: not that of one draw.
    const bool tagged = trial_.subject().is_random();
    const bool one_is_zero = wrong.formula == 0 || wrong.reference == 0;
    if ((tagged && wrong.formula == 0) || ((tagged || one_is_zero) && depends_on_seed(trial_))) {
      return {Kind::Unsure, "it is random, and its derivative is not that of a single draw"};
    }
    if (nudged && trial_.subject().claims.argument(argument_).bounded)
      return {Kind::Unsure, "finite differences disagree only on nearby values, which the spec may exclude"};
    if (wrong.reference == 0 && std::isfinite(wrong.formula) && is_staircase())
      return {Kind::Unsure,
              "it is a step function, so its gradient is an estimate, such as straight-through"};
    return {.kind = Kind::Wrong,
            .text = describe(wrong, nudged),
            .is_finite = std::isfinite(wrong.formula),
            .left_out = wrong.left_out};
  }

  Comparison along_line(Line line) {
    Estimate estimate = estimate_derivative(function_, line.point, line.direction, line.step);
    if (!is_usable(estimate)) return {};
    if (!std::ranges::all_of(estimate, &Slope::is_stable) && avoid_singular_elements(line, estimate)) {
      if (std::ranges::all_of(line.direction, [](double component) { return component == 0; })) return {};
      line.skirts_singularity = true;
      estimate = estimate_derivative(function_, line.point, line.direction, line.step);
    }
    const Comparison comparison = compare(line, estimate);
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
  bool avoid_singular_elements(Line& line, const Estimate& estimate) const {
    const auto gradient = partial_.gradient(passes_.front(), line.point, weights(estimate, line));
    if (!gradient || structure_ != Structure::General) return false;
    bool any = false;
    for (std::size_t i = 0; i < line.direction.size(); ++i) {
      if (std::isfinite(gradient->numbers[i]) || line.direction[i] == 0) continue;
      line.direction[i] = 0;
      any = true;
    }
    return any;
  }

  static Numbers weights(const Estimate& estimate, const Line& line) {
    Numbers weights = random_numbers(estimate.size(), mix(line.seed, stable_hash("weights")));
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (line.weighting == Weighting::Positive) weights[i] = std::abs(weights[i]);
      if (line.weighting == Weighting::OfResults) weights[i] = std::copysign(weights[i], estimate[i].result);
      if (line.weighting == Weighting::OfSlopes) weights[i] = std::copysign(weights[i], estimate[i].value);
      // The results that a part of the argument does not reach would only add their rounding.
      if (line.is_partial && estimate[i].value == 0) weights[i] = 0;
      weights[i] *=
          estimate[i].is_stable() ? kSteepest / std::max(std::abs(estimate[i].value), kSteepest) : 0;
    }
    return weights;
  }

  /// The pass's derivative of the weighted sum of the outputs along the line.
  std::optional<std::pair<Sum, bool>> formula(const Pass& pass, const Line& line,
                                              const Numbers& weights) const {
    const auto result = pass.forward ? partial_.tangent(pass, line.point, line.direction)
                                     : partial_.gradient(pass, line.point, weights);
    if (!result) return std::nullopt;
    return std::pair(dot(result->numbers, pass.forward ? weights : line.direction), result->left_out);
  }

  Tolerance tolerance() const {
    const Tolerance claimed = trial_.subject().claims.tolerance.value_or(Tolerance{});
    return {
        std::max({claimed.relative, function_.epsilon > kDoubleEpsilon ? 2e-3 : 1e-4, 8 * function_.epsilon}),
        claimed.absolute};
  }

  /// A number may be infinite: that is how an open bound or the maximum norm is asked for.
  bool has_finite_arguments() const {
    bool finite = true;
    for (const Value& value : trial_.values()) {
      if (const auto* number = value.get_if<double>()) finite = finite && !std::isnan(*number);
    }
    return finite && std::ranges::all_of(trial_.arguments().originals(), [](const at::Tensor& tensor) {
             return !is_inexact(tensor) || std::ranges::all_of(to_numbers(tensor), [](double number) {
               return std::isfinite(number);
             });
           });
  }

  bool is_regular(const Estimate& estimate) const {
    return std::ranges::all_of(estimate, &Slope::is_stable) && has_finite_arguments();
  }

  Comparison compare(const Line& line, const Estimate& estimate) {
    if (!is_usable(estimate)) return {};
    const Numbers all_weights = weights(estimate, line);
    Comparison overall;
    for (const Pass& pass : passes_) {
      const Numbers weights = partial_.restricted(all_weights, pass);
      const auto given = formula(pass, line, weights);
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
      const Comparison wrong{Kind::Wrong, &pass, left_out, sum.total, reference.total};
      if (!std::isfinite(sum.scale())) {
        if (std::isfinite(sum.total) || line.skirts_singularity || !is_regular(estimate)) continue;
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
      const double telling =
          std::max((function_.is_half() ? 0.5 : 0.1) * scale, 1e-6 * std::min(largest, 1.0));
      if (scale == 0 || noise <= telling) overall.kind = Kind::Right;
    }
    return overall;
  }

  /// Without finite differences, backward and forward mode can still contradict each other.
  std::optional<Judgement> against_each_other() {
    const auto forward = std::ranges::find_if(passes_, &Pass::forward);
    if (forward == passes_.end() || forward == passes_.begin() || !has_finite_arguments())
      return std::nullopt;
    std::pair<double, double> totals;
    for (std::uint64_t attempt = 0; attempt < 2; ++attempt) {
      const Line line{point(/*nudged=*/true), direction(mix(seed_, attempt))};
      const Numbers weights = random_numbers(partial_.output_size(), mix(seed_, attempt + 2));
      const auto pulled = formula(passes_.front(), line, weights);
      const auto pushed = formula(*forward, line, weights);
      if (!pulled || !pushed) return std::nullopt;
      totals = {pulled->first.total, pushed->first.total};
      const double scale = std::max({pulled->first.scale(), pushed->first.scale(), 1.0});
      const bool differ = std::abs(totals.first - totals.second) >
                          (tolerance().relative + 0.01) * (function_.is_half() ? 6 : 1) * scale;
      if (!differ) return std::nullopt;
    }
    ++runs_;
    return Judgement{
        Kind::Wrong,
        fmt::format("gives {} a gradient and a tangent that contradict each other: along a random "
                    "direction backward says {:.6g}, and forward AD {:.6g}",
                    name_, totals.first, totals.second)};
  }

  std::string describe(const Comparison& wrong, bool nudged) const {
    const std::string when = wrong.pass->when + (nudged ? ", near the given values" : "");
    if (wrong.left_out && wrong.pass->forward && wrong.formula == 0) {
      return fmt::format("gives no tangent to an output that depends on {}{}", name_, when);
    }
    if (wrong.left_out && !wrong.pass->forward)
      return fmt::format("gives {} no gradient{}, though the result depends on it", name_, when);
    if (std::isnan(wrong.formula))
      return fmt::format("has NaN in its {} {}{}, where finite differences are finite",
                         wrong.pass->forward ? "tangent in" : "gradient for", name_, when);
    return fmt::format("has a wrong {} {}{}: along {} it says {:.6g}, and finite differences {:.6g}",
                       wrong.pass->forward ? "tangent in" : "gradient for", name_, when, wrong.along,
                       wrong.formula, wrong.reference);
  }

  const Trial& trial_;
  const std::string& name_;
  const std::string& argument_;
  const std::vector<Pass>& passes_;
  Partial partial_;
  RealFunction function_;
  std::uint64_t seed_;
  Structure structure_;
  double reach_ = 1;  ///< It scales every direction.
  std::int64_t runs_ = 0;
};

}  // namespace

Judgement judge_derivatives(const Trial& trial, std::size_t slot, const std::vector<Pass>& passes) {
  return Judge(trial, slot, passes).run();
}

}  // namespace opvet
