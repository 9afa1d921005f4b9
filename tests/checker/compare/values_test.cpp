#include "checker/compare/values.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include <limits>

namespace opvet {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

TEST(Compare, UsesTheToleranceOfTheDtype) {
  EXPECT_EQ(difference(at::full({2}, 1 + 5e-6), at::ones({2})), std::nullopt);
  EXPECT_THAT(difference(at::full({2}, 1 + 5e-5), at::ones({2})), Optional(HasSubstr("2 of 2 elements")));
  EXPECT_NE(difference(at::full({2}, 1 + 5e-6, at::kDouble), at::ones({2}, at::kDouble)), std::nullopt);
  EXPECT_NE(difference(at::tensor({(1L << 60) + 1}), at::tensor({1L << 60})), std::nullopt);
}

TEST(Compare, NanEqualsNanAndNothingElse) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double inf = std::numeric_limits<double>::infinity();
  EXPECT_EQ(difference(at::tensor({nan, inf}), at::tensor({-nan, inf})), std::nullopt);
  EXPECT_NE(difference(at::tensor({nan}), at::tensor({1.0})), std::nullopt);
  EXPECT_NE(difference(at::tensor({1.0}), at::tensor({inf})), std::nullopt);
}

TEST(Compare, SeesDtypesShapesAndBitsButNotStrides) {
  const at::Tensor z = at::randn({2, 3}, at::kComplexFloat);
  EXPECT_EQ(difference(z.t().contiguous().t(), z), std::nullopt);
  EXPECT_NE(difference(z.conj(), z), std::nullopt);
  EXPECT_THAT(difference(z.t(), z), Optional(HasSubstr("has shape [3,2] against [2,3]")));
  EXPECT_THAT(difference(z.to(at::kComplexDouble), z),
              Optional(HasSubstr("has dtype complex128 against complex64")));
}

TEST(Compare, ATensorThatCannotBeReadIsADifferenceAndHoldsNoValues) {
  const auto quantized = [](std::int64_t zero_point) {
    return at::_make_per_tensor_quantized_tensor(at::ones({2}, at::kByte), 1, zero_point);
  };
  EXPECT_THAT(difference(quantized(-1), quantized(0)), Optional(HasSubstr("malformed")));
  EXPECT_TRUE(holds_no_values({.tensors = {quantized(-1)}}));
  EXPECT_FALSE(holds_no_values({.tensors = {quantized(0)}}));
}

}  // namespace
}  // namespace opvet
