// Wrong gradients that one random direction in double precision does not show.
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

std::vector<std::string> faults(const Subject& subject, const Tensor& x) {
  return found(vet(subject, {x}, "autograd/wrong"));
}

Subject scaling(double by, double slope) {
  return with_backward([=](const Tensor& x) { return x * by; },
                       [=](const Tensor& /*x*/, const Tensor& grad) { return grad * slope; });
}

TEST(GradientBlindSpots, AMissingMeanTermIsFoundAtRealWidthsInAKernelThatComputesInFloat32) {
  const auto centring = [](bool has_term) {
    return with_backward(
        [](const Tensor& x) { return (x.to(at::kFloat) - x.to(at::kFloat).mean()).to(x.scalar_type()); },
        [=](const Tensor& /*x*/, const Tensor& grad) { return has_term ? grad - grad.mean() : grad; });
  };
  EXPECT_THAT(faults(centring(false), sample({8192})), ElementsAre("error autograd/wrong x"));
  EXPECT_EQ(answer(vet(centring(true), {sample({8192})}, "autograd/wrong"), "gradient"), "pass");
}

TEST(GradientBlindSpots, AWrongSignIsFoundAtATinyScale) {
  EXPECT_THAT(faults(scaling(1e-14, -1e-14), sample({5})), ElementsAre("error autograd/wrong x"));
  EXPECT_EQ(answer(vet(scaling(1e-14, 1e-14), {sample({5})}, "autograd/wrong"), "gradient"), "pass");
}

TEST(GradientBlindSpots, NaNIsWrongWhereTheSlopeIsZeroAndNotAtAKink) {
  const Tensor zeros = at::zeros({3});
  EXPECT_THAT(faults(unary([](const Tensor& x) { return x.square().sum().sqrt().cos(); }), zeros),
              ElementsAre("error autograd/wrong x"));
  EXPECT_THAT(faults(unary([](const Tensor& x) { return x.square().sum().sqrt(); }), zeros), IsEmpty());
}

TEST(GradientBlindSpots, BackwardMustNotDrawANewMask) {
  const auto dropout = [](bool keeps_mask) {
    const auto mask = std::make_shared<Tensor>();
    return with_backward([=](const Tensor& x) { return x * (*mask = at::rand(x.sizes()) < 0.5); },
                         [=](const Tensor& x, const Tensor& grad) {
                           return grad * (keeps_mask ? *mask : at::rand(x.sizes()) < 0.5);
                         });
  };
  EXPECT_THAT(answer(vet(dropout(false), {sample({20})}, "autograd/wrong"), "gradient"),
              HasSubstr("draws new random numbers in backward"));
  EXPECT_THAT(faults(dropout(true), sample({20})), IsEmpty());
}

TEST(GradientBlindSpots, AKernelThatTakesOnlyHalfPrecisionGetsAVerdict) {
  for (const c10::ScalarType dtype : {at::kHalf, at::kBFloat16}) {
    const auto sine = [=](double sign) {
      const auto forward = [=](const Tensor& x) {
        TORCH_CHECK(x.scalar_type() == dtype, "only one dtype");
        return x.sin();
      };
      return with_backward(forward,
                           [=](const Tensor& x, const Tensor& grad) { return sign * grad * x.cos(); });
    };
    EXPECT_THAT(faults(sine(-1), sample({4, 6}, dtype)), ElementsAre("error autograd/wrong x")) << dtype;
    EXPECT_THAT(faults(sine(1), sample({4, 6}, dtype)), IsEmpty()) << dtype;
  }
}

Subject only_in(c10::ScalarType dtype, const Unary& forward, const Unary& slope) {
  const auto checked = [=](const Tensor& x) {
    TORCH_CHECK(x.scalar_type() == dtype, "only one dtype");
    return forward(x.to(at::kFloat)).to(dtype);
  };
  return with_backward(checked, [=](const Tensor& x, const Tensor& grad) {
    return (grad * slope(x.to(at::kFloat))).to(dtype);
  });
}

TEST(GradientBlindSpots, ErrorsThatCancelOverAWideHalfTensorAreFound) {
  const Unary silu = [](const Tensor& x) { return at::silu(x); };
  const Unary slope = [](const Tensor& x) { return at::silu_backward(at::ones_like(x), x); };
  const Unary without_tail = [&](const Tensor& x) { return slope(x) * (at::arange(257) < 256); };
  const Tensor x = sample({8, 257}, at::kHalf);
  EXPECT_THAT(faults(only_in(at::kHalf, silu, at::sigmoid), x), ElementsAre("error autograd/wrong x"));
  EXPECT_THAT(faults(only_in(at::kHalf, silu, without_tail), x), ElementsAre("error autograd/wrong x"));
  EXPECT_THAT(faults(only_in(at::kHalf, silu, slope), x), IsEmpty());
}

TEST(GradientBlindSpots, AHalfStepThatPassesOverWavesBlamesNobody) {
  const Subject snake = only_in(
      at::kBFloat16, [](const Tensor& x) { return x + x.sin().square(); },
      [](const Tensor& x) { return 1 + (2 * x).sin(); });
  for (const double x : {40, 70, 100, 200})
    EXPECT_THAT(faults(snake, at::full({1}, x, at::kBFloat16)), IsEmpty()) << x;
}

TEST(GradientBlindSpots, ASmallArgumentIsMovedAtItsOwnScale) {
  const auto logarithm = [](double sign) {
    return only_in(
        at::kFloat, [](const Tensor& x) { return x.abs().log(); }, [=](const Tensor& x) { return sign / x; });
  };
  EXPECT_THAT(faults(logarithm(-1), sample({5}) / 300), ElementsAre("error autograd/wrong x"));
  EXPECT_EQ(answer(vet(logarithm(1), {sample({5}) / 300}, "autograd/wrong"), "gradient"), "pass");
}

TEST(GradientBlindSpots, AnArgumentWithoutAVerdictIsNoPass) {
  const Subject subject = with_formulas(
      {"x", "steps"},
      {[](const Tensors& inputs) { return inputs[0] + inputs[1].round(); },
       [](const Tensors& /*inputs*/, const Tensor& grad, auto& /*context*/) { return Tensors{grad, grad}; }});
  const OperatorResult result = vet(subject, {sample({5}), sample({5})}, "autograd/wrong");
  EXPECT_EQ(answer(result, "gradient"), "inconclusive");
  EXPECT_THAT(result.checks.at("gradient").reason, HasSubstr("no verdict on steps"));
}

}  // namespace
}  // namespace opvet::testing
