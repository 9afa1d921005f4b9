#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

std::string verdict(const Subject& subject, const Stack& arguments) {
  return answer(vet(subject, arguments, "autograd/wrong"), "gradient");
}

Subject sine_with_slope_times(double factor, const Unary& forward = [](const Tensor& x) { return x.sin(); }) {
  return with_backward(forward,
                       [=](const Tensor& x, const Tensor& grad) { return grad * x.cos().conj() * factor; });
}

Tensor single_precision_sine(const Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat, "expected float32");
  return x.sin();
}

Tensor positive_definite(std::int64_t size) {
  return sample({size, size}).mm(sample({size, size}).t()) + at::eye(size);
}

TEST(Gradient, ARightFormulaPasses) {
  EXPECT_EQ(verdict(sine_with_slope_times(1), {sample({2, 3})}), "pass");
}

TEST(Gradient, AnOperatorThatReturnsItsArgumentIsChecked) {
  EXPECT_EQ(verdict(op("aten::positive"), {sample({3})}), "pass");
}

TEST(Gradient, AFormulaThatIsOffByAHalfPercentIsWrong) {
  EXPECT_THAT(found(vet(sine_with_slope_times(1.005), {sample({2, 3})}, "autograd/wrong")),
              ElementsAre("error autograd/wrong x"));
}

TEST(Gradient, OneWrongElementInThousandsIsFound) {
  const Subject subject = with_backward([](const Tensor& x) { return 2 * x; },
                                        [](const Tensor&, const Tensor& grad) {
                                          const Tensor gradient = 2 * grad;
                                          gradient[-1].zero_();
                                          return gradient;
                                        });
  EXPECT_THAT(verdict(subject, {sample({4000})}), HasSubstr("wrong gradient for x"));
}

TEST(Gradient, TheFindingsCallReproducesItWithoutVariants) {
  const Subject subject = sine_with_slope_times(2);
  const OperatorResult first = vet(subject, {sample({3})}, "autograd/wrong");
  ASSERT_EQ(first.findings.size(), 1);
  EXPECT_EQ(found(vet_call(subject, first.findings[0].call, "autograd/wrong", /*variants=*/false)),
            found(first));
}

TEST(Gradient, AKernelThatTakesOnlyFloat32GetsAVerdict) {
  EXPECT_EQ(verdict(sine_with_slope_times(1, single_precision_sine), {sample({2, 3})}), "pass");
  EXPECT_THAT(verdict(sine_with_slope_times(1.1, single_precision_sine), {sample({2, 3})}),
              HasSubstr("wrong gradient"));
}

TEST(Gradient, AKernelThatRoundsToFloat32InsideGetsAVerdict) {
  const Unary forward = [](const Tensor& x) { return x.to(at::kFloat).sin().to(x.scalar_type()); };
  EXPECT_EQ(verdict(sine_with_slope_times(1, forward), {sample({4, 5})}), "pass");
  EXPECT_THAT(verdict(sine_with_slope_times(1.2, forward), {sample({4, 5})}), HasSubstr("wrong gradient"));
}

TEST(Gradient, AKernelThatRoundsToBfloat16InsideIsNotBlamed) {
  const Unary forward = [](const Tensor& x) { return x.to(at::kBFloat16).sin().to(x.scalar_type()); };
  for (const std::int64_t size : {1, 2, 5, 40}) {
    EXPECT_THAT(found(vet(sine_with_slope_times(1, forward), {sample({size})}, "autograd/wrong")), IsEmpty())
        << size;
  }
}

TEST(Gradient, AMissingConjugateIsWrong) {
  const Subject subject = with_backward([](const Tensor& x) { return x.sin(); },
                                        [](const Tensor& x, const Tensor& grad) { return grad * x.cos(); });
  EXPECT_THAT(verdict(subject, {sample({3}, at::kComplexFloat)}), HasSubstr("wrong gradient"));
  EXPECT_EQ(verdict(sine_with_slope_times(1), {sample({3}, at::kComplexFloat)}), "pass");
  EXPECT_EQ(verdict(subject, {sample({3})}), "pass");

  EXPECT_THAT(found(vet_guess(subject, {sample({3})}, "autograd/wrong")),
              ElementsAre("warning autograd/wrong x"));
}

TEST(Gradient, ANoneGradientIsWrongOnlyWhereTheOutputDependsOnTheInput) {
  const auto none_for_w = [](const Tensors&, const Tensor& grad, auto&) { return Tensors{grad, Tensor()}; };
  const Subject uses_w =
      with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] + in[1]; }, none_for_w});
  const Subject ignores_w =
      with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] + 1; }, none_for_w});
  EXPECT_THAT(verdict(uses_w, {sample({3}), sample({3})}), HasSubstr("gives w no gradient"));
  EXPECT_EQ(verdict(ignores_w, {sample({3}), sample({3})}), "pass");

  Subject declared = uses_w;
  declared.claims.arguments["w"].differentiable = false;
  EXPECT_EQ(verdict(declared, {leaf(sample({3})), leaf(sample({3}))}), "pass");
}

TEST(Gradient, AFormulaThatAsksAboutTheWrongInputIsFound) {
  const Subject subject =
      with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] + in[1]; },
                                 [](const Tensors&, const Tensor& grad, auto& context) {
                                   return Tensors{grad, context.needs_input_grad(0) ? grad : Tensor()};
                                 }});
  EXPECT_THAT(verdict(subject, {sample({3}), sample({3})}), HasSubstr("when nothing else requires grad"));
}

TEST(Gradient, ATangentThatLosesATermIsWrong) {
  const Subject subject = unary([](const Tensor& x) { return x.sin() + x._fw_primal(0); });
  EXPECT_THAT(verdict(subject, {sample({3})}), HasSubstr("wrong tangent in x"));
}

TEST(Gradient, ANanGradientWhereTheFunctionIsSmoothIsWrong) {
  const Subject product =
      with_backward([](const Tensor& x) { return x.prod(); },
                    [](const Tensor& x, const Tensor& grad) { return grad * x.prod() / x; });
  EXPECT_EQ(verdict(product, {at::tensor({2.0F, 1.0F, 3.0F})}), "pass");
  EXPECT_THAT(verdict(product, {at::tensor({2.0F, 0.0F, 3.0F})}), HasSubstr("has NaN"));
}

TEST(Gradient, KinksTiesAndJumpsAreNotBlamed) {
  const Tensor ties = at::tensor({1.0F, 1.0F, 1.0F});
  EXPECT_EQ(verdict(op("aten::relu"), {at::zeros({3})}), "pass");
  EXPECT_EQ(verdict(op("aten::floor"), {ties}), "pass");
  EXPECT_EQ(verdict(op("aten::max"), {ties}), "pass");
  EXPECT_EQ(verdict(op("aten::sort"), {ties, 0, false}), "pass");
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Call call = call_of(op("aten::median"), {ties});
    call.context.seed = seed;
    EXPECT_EQ(answer(vet_call(op("aten::median"), call, "autograd/wrong"), "gradient"), "pass") << seed;
  }
}

TEST(Gradient, StairsAndTeethFinerThanTheStepAreNotBlamed) {
  const Tensor huge = at::full({2}, 0x1p100);
  EXPECT_EQ(verdict(op("aten::round"), {huge}), "inconclusive");
  EXPECT_EQ(verdict(op("aten::remainder.Scalar"), {huge, 1.0}), "inconclusive");
  EXPECT_EQ(verdict(op("aten::fmod.Scalar"), {sample({2}), 0x1p-100}), "inconclusive");
  EXPECT_EQ(verdict(op("aten::div.Tensor_mode"), {at::tensor({-(1 << 30)}), sample({1}), "trunc"}),
            "inconclusive");
}

TEST(Gradient, AWrongFormulaIsStillFoundOnExtremeValues) {
  const auto square = [](double factor) {
    return with_backward([](const Tensor& x) { return x * x; },
                         [=](const Tensor& x, const Tensor& grad) { return factor * x * grad; });
  };
  EXPECT_EQ(verdict(square(2), {sample({3}) * 1e9}), "pass");
  EXPECT_THAT(verdict(square(3), {sample({3}) * 1e9}), HasSubstr("wrong gradient"));
}

TEST(Gradient, AFormulaThatOverflowsWhereTheOperatorDoesNotIsWrong) {
  const Unary softplus = [](const Tensor& x) { return at::softplus(x); };
  const Subject naive =
      with_backward(softplus, [](auto& x, auto& grad) { return grad * x.exp() / (1 + x.exp()); });
  const Subject stable = with_backward(softplus, [](auto& x, auto& grad) { return grad * x.sigmoid(); });
  EXPECT_THAT(verdict(naive, {at::tensor({1e30F})}), HasSubstr("has NaN"));
  EXPECT_EQ(verdict(stable, {at::tensor({1e30F})}), "pass");
}

TEST(Gradient, NoDerivativeIsDueWhereTheOperatorOverflowsOrIsGivenNan) {
  const Subject normalize = unary([](const Tensor& x) { return x / (x * x).sum().sqrt(); });
  EXPECT_THAT(found(vet(normalize, {at::tensor({1e30F})}, "autograd/wrong")), IsEmpty());
  EXPECT_EQ(verdict(op("aten::clamp_max.Tensor"), {sample({1}), at::full({1}, NAN)}), "inconclusive");
  EXPECT_THAT(found(vet(op("aten::dist"), {sample({}), sample({}), double{NAN}}, "autograd/wrong")),
              IsEmpty());
}

TEST(Gradient, ATangentMayBeNanAtABranchPoint) {
  const Tensor zero_and_one = at::tensor({0.0F, 1.0F}).to(at::kComplexFloat);
  EXPECT_EQ(verdict(op("aten::asin"), {zero_and_one}), "pass");
}

TEST(Gradient, AWrongFormulaIsFoundNextToAKink) {
  const Subject subject =
      with_backward([](const Tensor& x) { return x.abs(); },
                    [](const Tensor& x, const Tensor& grad) { return grad * x.sign() * 2; });
  EXPECT_THAT(verdict(subject, {at::zeros({3})}), HasSubstr("near the given values"));
}

TEST(Gradient, ElementsOutsideTheDomainLeaveTheOthersChecked) {
  const Tensor mixed = at::tensor({-1.0F, 0.0F, 2.0F, 3.0F});
  const Subject wrong = with_backward([](const Tensor& x) { return x.sqrt(); },
                                      [](const Tensor& x, const Tensor& grad) { return grad / x.sqrt(); });
  EXPECT_EQ(verdict(op("aten::sqrt"), {mixed}), "pass");
  EXPECT_THAT(verdict(wrong, {mixed}), HasSubstr("wrong gradient"));
  EXPECT_EQ(verdict(op("aten::sqrt"), {at::full({2}, -3.0)}), "inconclusive");
}

TEST(Gradient, StructuredMatricesNeedNoSpec) {
  const Tensor matrix = positive_definite(3);
  EXPECT_EQ(verdict(unary([](const Tensor& x) { return at::linalg_cholesky(x); }), {matrix}), "pass");
  EXPECT_EQ(verdict(unary([](const Tensor& x) { return at::linalg_eigvalsh(x); }), {sample({3, 3})}), "pass");
  EXPECT_EQ(verdict(unary([](const Tensor& x) { return at::cholesky_solve(at::eye(3, x.options()), x); }),
                    {at::linalg_cholesky(matrix)}),
            "pass");
}

TEST(Gradient, ATransposedOrUnmaskedGradientOfASquareMatrixIsStillWrong) {
  const Subject transposed = with_backward([](const Tensor& x) { return 2 * x; },
                                           [](const Tensor&, const Tensor& grad) { return 2 * grad.t(); });
  const Subject unmasked = with_backward([](const Tensor& x) { return x.tril(); },
                                         [](const Tensor&, const Tensor& grad) { return grad; });
  EXPECT_THAT(verdict(transposed, {sample({3, 3})}), HasSubstr("wrong gradient"));
  EXPECT_THAT(verdict(unmasked, {sample({3, 3})}), HasSubstr("wrong gradient"));
}

TEST(Gradient, VectorsWithAnArbitraryPhaseNeedNoSpec) {
  const Subject subject = unary([](const Tensor& x) { return std::get<0>(at::linalg_svd(x)); });
  const OperatorResult result = vet(subject, {sample({3, 3}, at::kComplexDouble) + at::eye(3)}, "autograd");
  EXPECT_EQ(answer(result, "gradient"), "pass");
}

TEST(Gradient, RandomOperatorsAreCheckedUnderOneSeedAndSamplersAreNotBlamed) {
  EXPECT_EQ(verdict(op("aten::normal.Tensor_float"), {sample({4}), 0.0, c10::IValue()}), "inconclusive");
  EXPECT_EQ(verdict(op("aten::dropout"), {sample({4, 4}), 0.5, true}), "pass");
  EXPECT_EQ(verdict(unary([](const Tensor& x) { return at::normal(x, 1.0); }), {sample({4})}),
            "inconclusive");
}

TEST(Gradient, ALayoutThatHasNoFloat64IsNotDense) {
  EXPECT_EQ(verdict(op("aten::relu"), {sample({3}).to_mkldnn()}), "not-applicable");
}

TEST(Gradient, ADetachedArgumentIsNotDifferentiable) {
  const Subject subject = callable_subject(
      "f", {"x", "w"}, [](Stack& stack) { stack = {stack[0].toTensor() * stack[1].toTensor().detach()}; });
  EXPECT_EQ(verdict(subject, {leaf(sample({3})), leaf(sample({3}))}), "pass");
  EXPECT_EQ(verdict(op("aten::argmax"), {sample({3}), c10::IValue(), false}), "not-applicable");
}

TEST(Gradient, ABackwardMayOverwriteWhatItSaved) {
  const Subject subject =
      with_backward([](const Tensor& x) { return x.sin(); },
                    [](const Tensor& x, const Tensor& grad) { return x.detach().cos_().mul_(grad); });
  EXPECT_EQ(verdict(subject, {sample({3})}), "pass");
}

TEST(Gradient, AStraightThroughEstimateGetsNoVerdictButAFlatStretchDoes) {
  const auto passes_on = [](const Tensor& /*x*/, const Tensor& grad) { return grad; };
  const Subject rounds = with_backward([](const Tensor& x) { return x.round(); }, passes_on);
  const OperatorResult result = vet(rounds, {sample({2, 3})}, "autograd/wrong");
  EXPECT_EQ(answer(result, "gradient"), "inconclusive");
  EXPECT_THAT(result.checks.at("gradient").reason, HasSubstr("step function"));
  const Subject clips = with_backward([](const Tensor& x) { return x.relu(); }, passes_on);
  EXPECT_THAT(verdict(clips, {-sample({2, 3}).abs()}), HasSubstr("wrong gradient for x"));
}

TEST(Gradient, ComplexValuesAreTriedOnlyIfTheSpecAllowsThem) {
  Subject subject = with_backward([](const Tensor& x) { return x.sin(); },
                                  [](const Tensor& x, const Tensor& grad) { return grad * x.cos(); });
  EXPECT_THAT(found(vet_guess(subject, {sample({3})}, "autograd/wrong")),
              ElementsAre("warning autograd/wrong x"));
  subject.claims.arguments["x"].dtypes = {Dtype::Float32, Dtype::Float64};
  EXPECT_THAT(found(vet_guess(subject, {sample({3})}, "autograd/wrong")), IsEmpty());
}

TEST(Gradient, NoneForATableIsAnErrorOnlyIfTheCallerAsksForItsGradient) {
  const auto product_with = [](const std::string& name) {
    return with_formulas({"x", name}, {[](const Tensors& in) { return in[0] * in[1]; },
                                       [](const Tensors& in, const Tensor& grad, auto&) {
                                         return Tensors{grad * in[1], {}};
                                       }});
  };
  const Stack implied = {sample({3}), vector3()};
  EXPECT_THAT(found(vet(product_with("weight"), implied, "autograd/wrong")),
              ElementsAre("error autograd/wrong weight"));
  EXPECT_THAT(found(vet(product_with("cos"), implied, "autograd/wrong")),
              ElementsAre("warning autograd/wrong cos"));
  EXPECT_THAT(found(vet(product_with("cos"), {sample({3}), leaf(vector3())}, "autograd/wrong")),
              ElementsAre("error autograd/wrong cos"));
}

}  // namespace
}  // namespace opvet::testing
