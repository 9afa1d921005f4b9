#include "checker/derivatives/estimate.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

namespace opvet {
namespace {

constexpr double kStep = 0x1p-20;

RealFunction elementwise(double (*function)(double)) {
  return {[=](Numbers numbers) {
    std::ranges::transform(numbers, numbers.begin(), function);
    return std::optional(numbers);
  }};
}

TEST(Estimate, ItsErrorCoversTheTrueDerivativeOfASmoothFunction) {
  const RealFunction sine = elementwise([](double x) { return std::sin(x); });
  const Numbers point = random_numbers(200, 1);
  const Numbers direction = random_numbers(200, 2);
  for (const double step : sine.steps()) {
    const Estimate estimate = estimate_derivative(sine, point, direction, step);
    for (std::size_t i = 0; i < point.size(); ++i) {
      EXPECT_NEAR(estimate[i].value, std::cos(point[i]) * direction[i], 2 * estimate[i].error()) << step;
    }
  }
}

TEST(Estimate, OnlyTheElementAtAKinkIsUnstable) {
  const Estimate estimate =
      estimate_derivative(elementwise([](double x) { return std::abs(x); }), {-1, 0, 2}, {1, 1, 1}, kStep);
  EXPECT_TRUE(estimate[0].is_stable());
  EXPECT_FALSE(estimate[1].is_stable());
  EXPECT_DOUBLE_EQ(estimate[2].value, 1);
  EXPECT_TRUE(is_usable(estimate));
}

TEST(Estimate, AStaircaseLooksFlatUntilItIsCrossExamined) {
  const RealFunction stairs = elementwise([](double x) { return std::round(x * 4096) / 4096; });
  const Estimate estimate = estimate_derivative(stairs, {0.5}, {1}, kStep);
  EXPECT_TRUE(is_usable(estimate));
  EXPECT_EQ(estimate[0].value, 0);
  EXPECT_FALSE(is_usable(cross_examine(estimate, stairs, {0.5}, {1}, kStep, {})));
}

}  // namespace
}  // namespace opvet
