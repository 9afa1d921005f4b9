#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

/// Whole vectors of 8 go through `body`, and the rest through `tail`.
OperatorResult vectorised(const Unary& body, const Unary& tail, bool is_tagged = true) {
  Subject subject = unary([=](const Tensor& x) {
    const std::int64_t whole = x.numel() / 8 * 8;
    return at::cat({body(x.flatten().slice(0, 0, whole)), tail(x.flatten().slice(0, whole))})
        .reshape(x.sizes());
  });
  if (is_tagged) subject.info.tags = {"pointwise"};
  return vet(subject, {sample({2, 3})}, "values/position");
}

Tensor rectified(const Tensor& x) { return x.relu(); }

TEST(Position, ATailThatComputesSomethingElseIsAnError) {
  const OperatorResult result = vectorised(rectified, [](const Tensor& x) { return x.abs(); });
  EXPECT_THAT(found(result), ElementsAre("error values/position output 0"));
  EXPECT_THAT(answer(result, "position"), HasSubstr("of 135 elements, all from column 1"));
}

TEST(Position, ATailThatRoundsOtherwiseIsNot) {
  EXPECT_EQ(answer(vectorised([](const Tensor& x) { return x.sigmoid(); },
                              [](const Tensor& x) { return 1 / (1 + (-x).exp()); }),
                   "position"),
            "pass");
}

TEST(Position, ADisagreementOnNaNAloneIsAWarning) {
  EXPECT_THAT(found(vectorised(rectified, [](const Tensor& x) { return at::where(x > 0, x, 0); })),
              ElementsAre("warning values/position output 0"));
}

TEST(Position, AnOperatorWithoutTheTagIsLeftAlone) {
  EXPECT_EQ(answer(vectorised(
                       rectified, [](const Tensor& x) { return x.abs(); }, false),
                   "position"),
            "not-applicable");
}

}  // namespace
}  // namespace opvet::testing
