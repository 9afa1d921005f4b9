#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

std::vector<std::string> faults(const Subject& subject, const Tensor& x = sample({4, 6})) {
  return found(vet(subject, {x}, "values/precision"));
}

Unary summing_in(std::optional<c10::ScalarType> dtype) {
  return [dtype](const Tensor& x) {
    const Tensor terms = x.detach().to(dtype.value_or(x.scalar_type()));
    Tensor total = terms.new_zeros({});
    for (const Tensor& term : terms.unbind()) total = total + term;
    return total.to(x.scalar_type());
  };
}

TEST(Precision, ZerosInBFloat16AreAnError) {
  EXPECT_THAT(faults(unary([](const Tensor& x) { return x * (x.scalar_type() == at::kBFloat16 ? 0 : 2); })),
              ElementsAre("error values/precision output 0"));
  EXPECT_EQ(answer(vet(unary([](const Tensor& x) { return x * 2; }), {sample({4, 6})}, "values/precision"),
                   "precision"),
            "pass");
}

TEST(Precision, ALongSumMustNotAccumulateInHalfPrecision) {
  const Tensor ones = at::ones({600}, at::kBFloat16);
  EXPECT_THAT(found(vet(unary(summing_in({})), {ones}, "values/precision", false)),
              ElementsAre("error values/precision output 0"));
  EXPECT_THAT(found(vet(unary(summing_in(at::kFloat)), {ones}, "values/precision", false)), IsEmpty());
}

TEST(Precision, AGradientThatIsWrongInFloat32AloneIsAnError) {
  const auto backward = [](const Tensor& x, const Tensor& grad) {
    return grad * (x.scalar_type() == at::kFloat ? -2 : 2);
  };
  EXPECT_THAT(faults(with_backward([](const Tensor& x) { return x * 2; }, backward)),
              ElementsAre("error values/precision gradient of x"));
}

TEST(Precision, NegatedVectorsAreDoubtfulAndNegatedElementsAreAnError) {
  const auto negating = [](const Unary& part) {
    const Subject subject = unary([=](const Tensor& x) {
      const Tensor result = x.detach().clone();
      if (x.scalar_type() == at::kFloat) part(result).neg_();
      return result;
    });
    return found(vet_guess(subject, {sample({2, 4, 6})}, "values/precision"));
  };
  EXPECT_THAT(negating([](const Tensor& x) { return x[1].select(1, 2); }),
              ElementsAre("warning values/precision output 0"));
  EXPECT_THAT(negating([](const Tensor& x) { return x[0][3]; }),
              ElementsAre("warning values/precision output 0"));
  EXPECT_THAT(negating([](const Tensor& x) { return x[0][3].slice(0, 4); }),
              ElementsAre("error values/precision output 0"));
}

TEST(Precision, CancellationSaturationAndStepsAreNoFaults) {
  const std::vector<Unary> sound = {
      [](const Tensor& x) { return (x * x).mean(-1) - x.mean(-1).square(); },
      [](const Tensor& x) { return 1 - (x * 4).tanh().square(); },
      [](const Tensor& x) { return (x * 10).floor(); },
      [](const Tensor& x) { return x.argsort(std::int64_t{-1}); },
      [](const Tensor& x) { return x - x.logsumexp(-1, true); },
  };
  for (const Unary& function : sound) {
    EXPECT_THAT(faults(unary(function)), IsEmpty());
    EXPECT_THAT(faults(unary(function), sample({3, 700})), IsEmpty());
  }
}

TEST(Precision, ALongSumMayBeRoundedOnceBeforeItIsUsed) {
  const Subject subject = unary([](const Tensor& x) {
    const Tensor radius = (x * x).sum(1).sqrt();
    return radius.sin() / radius;
  });
  const Tensor heights = at::linspace(0.72, 0.9, 16).unsqueeze(1);
  const Tensor x = (at::arange(65536, at::kFloat).sin() * heights).to(at::kHalf);
  EXPECT_THAT(found(vet(subject, {x}, "values/precision", false)), IsEmpty());
}

TEST(Precision, LargeTermsThatCancelExactlyMayLeaveAResidue) {
  const auto leaving = [](double in_float32) {
    return unary([=](const Tensor& x) {
      return ((x * 1000) - (x * 300) - (x * 700)).sum() + (x.scalar_type() == at::kFloat ? in_float32 : 0);
    });
  };
  const Tensor x = at::arange(200, at::kFloat).sin();
  EXPECT_THAT(found(vet(leaving(0), {x}, "values/precision", false)), IsEmpty());
  EXPECT_THAT(found(vet(leaving(0.1), {x}, "values/precision", false)),
              ElementsAre("error values/precision output 0"));
}

TEST(Precision, AutocastMustNotRuinAResultThatStaysFloat32) {
  const auto under_autocast = [](const Unary& angles) {
    const Subject subject = unary([=](const Tensor& x) { return angles(x).to(x.scalar_type()).cos(); });
    Call call = call_of(subject, {at::arange(5001, 5013, at::kFloat).unsqueeze(1)});
    call.context.autocast = Dtype::BFloat16;
    return found(vet_call(subject, call, "values/precision"));
  };
  EXPECT_THAT(under_autocast([](const Tensor& x) { return x.matmul(x.new_ones({1, 1})); }),
              ElementsAre("error values/precision output 0"));
  EXPECT_THAT(under_autocast([](const Tensor& x) { return x * x.new_ones({1, 1}); }), IsEmpty());
}

TEST(Precision, ARandomOperatorIsNotCompared) {
  EXPECT_THAT(faults(unary([](const Tensor& x) { return x + at::rand_like(x); })), IsEmpty());
}

}  // namespace
}  // namespace opvet::testing
