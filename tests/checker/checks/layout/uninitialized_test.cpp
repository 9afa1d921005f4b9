#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

TORCH_LIBRARY(uninitialized_test, m) {
  const auto accumulate = [](const Tensor& x, const Tensor& sum) { return sum.add_(x); };
  m.def("accumulate.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", +accumulate);
  m.def("accumulate.state(Tensor x, *, Tensor(a!) total) -> Tensor(a!)", +accumulate);
}

std::vector<std::string> faults(const Subject& subject, const Stack& arguments = {sample({3})}) {
  return found(vet(subject, arguments, "layout"));
}

TEST(Uninitialized, AnOutputThatAccumulatesIntoEmptyMemoryIsAnError) {
  EXPECT_THAT(faults(unary([](const Tensor& x) { return at::empty_like(x).add_(x); })),
              ElementsAre("error layout/uninitialized output 0"));
  EXPECT_EQ(
      answer(vet(unary([](const Tensor& x) { return at::empty_like(x).copy_(x); }), {sample({3})}, "layout"),
             "uninitialized"),
      "pass");
}

TEST(Uninitialized, SoIsSuchAGradientWhichIsNotAlsoWrong) {
  const Subject subject =
      with_backward([](const Tensor& x) { return x + 1; },
                    [](const Tensor& x, const Tensor& grad) { return at::empty_like(x).add_(grad); });
  EXPECT_THAT(faults(subject), ElementsAre("error layout/uninitialized grad of x"));
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd")), IsEmpty());
}

TEST(Uninitialized, WhatOutHeldBeforeMustNotMatter) {
  EXPECT_THAT(faults(op("uninitialized_test::accumulate.out"), {sample({3}), at::zeros({3})}),
              ElementsAre("error layout/uninitialized output 0"));
  EXPECT_THAT(faults(op("aten::sin.out"), {sample({3}), at::zeros({3})}), IsEmpty());
}

TEST(Uninitialized, AKeywordOnlyWrittenArgumentThatIsStateIsNoOut) {
  EXPECT_THAT(faults(op("uninitialized_test::accumulate.state"), {sample({3}), at::zeros({3})}), IsEmpty());
}

TEST(Uninitialized, ResultsThatNeverRepeatAreInconclusive) {
  int calls = 0;
  const OperatorResult result =
      vet(unary([&](const Tensor& x) { return x + ++calls; }), {sample({3})}, "layout");
  EXPECT_EQ(answer(result, "uninitialized"), "inconclusive");
}

}  // namespace
}  // namespace opvet::testing
