#include "checker/derivatives/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/derivatives/directions.h"
#include "checker/derivatives/lines.h"
#include "model/random.h"

namespace opvet {
namespace {

using Kind = Judgement::Kind;

/// How far to move off a kink or a tie.
constexpr double kNudge = 0x1p-6;

/// Random directions dilute an error of low rank, such as a missing mean, once a tensor has about this many
/// elements.
constexpr std::size_t kDiluting = 16;

/// An argument whose elements are all below this may matter at its own scale, as a norm's does.
constexpr double kSmallArgument = 0.25;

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

class Judge {
 public:
  Judge(const Trial& trial, std::size_t slot, const std::vector<Pass>& passes)
      : trial_(trial),
        name_(trial.slots()[slot].name),
        argument_(trial.argument_name(slot)),
        partial_(trial, slot),
        function_(partial_.function()),
        seed_(mix(trial.seed(), slot)),
        lines_(trial, partial_, function_, passes) {
    lines_.structure = trial.subject().claims.argument(argument_).structure;
  }

  Judgement run() {
    Judgement verdict = within_structure();
    if (const double largest = largest_of(point(/*nudged=*/false));
        verdict.kind == Kind::Unsure && largest > 0 && largest < kSmallArgument) {
      lines_.reach = largest;
      verdict = within_structure();
    }
    if (verdict.kind != Kind::Right) verdict = within_apparent_structures().value_or(verdict);
    if (verdict.kind == Kind::Unsure) verdict = against_each_other().value_or(verdict);
    verdict.runs = lines_.runs();
    return verdict;
  }

 private:
  Numbers point(bool nudged) const {
    Numbers given = to_numbers(partial_.argument());
    return nudged ? moved(std::move(given), lines_.direction(mix(seed_, stable_hash("nudge"))), kNudge)
                  : given;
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
      lines_.structure = structure;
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
      const LineVerdict comparison =
          lines_.compare_along({point(nudged), lines_.direction(seed), step, seed,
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
      if (number_count(partial_.argument()) < kDiluting || lines_.structure != Structure::General) break;
      const LineVerdict comparison = along_coherent_line(nudged, step, kind, 0);
      if (comparison.kind == Kind::Wrong && along_coherent_line(nudged, step, kind, 1).kind == Kind::Wrong)
        return accuse(comparison, nudged);
    }
    return Judgement{Kind::Right};
  }

  LineVerdict along_coherent_line(bool nudged, double step, const CoherentLine& kind, std::uint64_t attempt) {
    const std::uint64_t seed = mix(seed_, attempt);
    const auto width = static_cast<std::size_t>(partial_.argument().size(-1));
    Line line{point(nudged), lines_.direction(seed), step, seed, kind.weighting};
    for (std::size_t i = 0; i < line.point.size(); ++i) {
      if (line.direction[i] != 0)
        line.direction[i] = std::abs(line.direction[i]) * kind.factor(line.point[i], (i + 1) % width == 0);
    }
    line.skirts_singularity = true;  // It does not move the zeros.
    line.is_partial = kind.weighting == Weighting::OfSlopes;
    LineVerdict comparison = lines_.compare_along(std::move(line));
    comparison.along = kind.along;
    return comparison;
  }

  /// Flat wherever it is tried, and yet not constant, as `round` is and `relu` is not. A guess may leave a
  /// step function just one step, as a quantizer has between equal bounds.
  bool is_staircase() const {
    const std::optional<Numbers> here = function_.evaluate(point(/*nudged=*/false));
    const Numbers along = lines_.direction(seed_);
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

  Judgement accuse(const LineVerdict& wrong, bool nudged) const {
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
            .left_out = wrong.left_out,
            .of_tangent = wrong.pass->forward};
  }

  /// Without finite differences, backward and forward mode can still contradict each other.
  std::optional<Judgement> against_each_other() {
    const auto totals = lines_.contradiction(point(/*nudged=*/true), seed_);
    if (!totals) return std::nullopt;
    return Judgement{
        Kind::Wrong,
        fmt::format("gives {} a gradient and a tangent that contradict each other: along a random "
                    "direction backward says {:.6g}, and forward AD {:.6g}",
                    name_, totals->first, totals->second)};
  }

  std::string describe(const LineVerdict& wrong, bool nudged) const {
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
  Partial partial_;
  RealFunction function_;
  std::uint64_t seed_;
  LineComparer lines_;
};

}  // namespace

Judgement judge_derivatives(const Trial& trial, std::size_t slot, const std::vector<Pass>& passes) {
  return Judge(trial, slot, passes).run();
}

}  // namespace opvet
