#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor cubed(const Tensor& x) { return x * x * x; }

OperatorResult with_slope(const Unary& slope) {
  return vet(with_backward(cubed, [=](const Tensor& x, const Tensor& grad) { return grad * slope(x); }),
             {sample({5})}, "autograd");
}

TEST(Second, ASlopeThatIsAConstantToAutogradIsAnError) {
  EXPECT_THAT(found(with_slope([](const Tensor& x) { return 3 * x.detach().square(); })),
              ElementsAre("error autograd/second x"));
  EXPECT_THAT(found(with_slope([](const Tensor& x) { return 3 * x * x.detach(); })),
              ElementsAre("error autograd/second x"));
  EXPECT_EQ(answer(with_slope([](const Tensor& x) { return 3 * x * x; }), "second"), "pass");
}

TEST(Second, AnOpaqueBackwardLacksAFeatureThatMattersOnceACallAsksForGradients) {
  const Subject subject =
      with_backward(cubed, [](const Tensor& x, const Tensor& grad) { return (grad * 3 * x * x).detach(); });
  EXPECT_THAT(found(vet(subject, {sample({5})}, "autograd/second")), ElementsAre("warning autograd/second"));
  EXPECT_THAT(found(vet(subject, {leaf(sample({5}))}, "autograd/second")),
              ElementsAre("error autograd/second"));
}

TEST(Second, ALoudRefusalIsFine) {
  const OperatorResult result = with_slope([](const Tensor& x) {
    TORCH_CHECK(!at::GradMode::is_enabled(), "double backward is not supported");
    return 3 * x * x;
  });
  EXPECT_THAT(found(result), IsEmpty());
  EXPECT_EQ(answer(result, "second"), "not-applicable");
}

TEST(Second, AllThreeOrdersAreComparedForAnOperatorWithAForwardFormula) {
  const OperatorResult result = vet(op("aten::sin"), {sample({5})}, "autograd/second");
  EXPECT_EQ(answer(result, "second"), "pass");
  // Reverse and forward over reverse, in the argument and the incoming gradient; and forward over forward.
  EXPECT_EQ(result.checks.at("second").runs, 5);
}

}  // namespace
}  // namespace opvet::testing
