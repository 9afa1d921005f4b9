// Derivative formulas against finite differences, along one line through an argument's values. Which lines to
// take, and what their answers add up to, is for verdict.h.
#pragma once

#include <string_view>
#include <utility>

#include "checker/derivatives/verdict.h"

namespace opvet {

/// The signs of the weights of the outputs.
enum class Weighting : std::uint8_t { Random, Positive, OfResults, OfSlopes };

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

struct LineVerdict {
  Judgement::Kind kind = Judgement::Kind::Unsure;
  const Pass* pass = nullptr;  ///< The one that is wrong.
  bool left_out = false;
  double formula = 0;
  double reference = 0;
  std::string_view along = "a random direction";
};

class LineComparer {
 public:
  LineComparer(const Trial& trial, const Partial& partial, const RealFunction& function,
               const std::vector<Pass>& passes)
      : trial_(trial), partial_(partial), function_(function), passes_(passes) {}

  /// A random one, which keeps the structure.
  Numbers direction(std::uint64_t seed) const;
  LineVerdict compare_along(Line line);
  /// What backward and forward AD say along a random line, if they differ along two.
  std::optional<std::pair<double, double>> contradiction(const Numbers& point, std::uint64_t seed);
  /// The derivatives compared so far.
  std::int64_t runs() const { return runs_; }

  Structure structure = Structure::General;
  double reach = 1;  ///< It scales every direction.

 private:
  bool avoid_singular_elements(Line& line, const Estimate& estimate) const;
  Tolerance tolerance() const;
  LineVerdict compare(const Line& line, const Estimate& estimate);

  const Trial& trial_;
  const Partial& partial_;
  const RealFunction& function_;
  const std::vector<Pass>& passes_;
  std::int64_t runs_ = 0;
};

}  // namespace opvet
