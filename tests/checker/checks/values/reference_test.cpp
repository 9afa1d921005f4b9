#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Subject with_reference(Subject subject, const Unary& reference) {
  subject.reference = unary(reference).invoke;
  return subject;
}

OperatorResult compared(const Unary& kernel, const Unary& reference, const Tensor& x = sample({4, 6})) {
  const auto of_floats = [&](const Tensor& one) {
    TORCH_CHECK(one.is_floating_point());
    return kernel(one);
  };
  return vet(with_reference(unary(of_floats), reference), {x}, "values/reference");
}

Tensor row_sums(const Tensor& x) { return x.to(at::kDouble).sum(-1).to(x.scalar_type()); }
Tensor doubled(const Tensor& x) { return x * 2; }

TEST(Reference, ANegatedResultIsAnErrorAndAnotherOrderOfSummingIsNot) {
  EXPECT_THAT(found(compared([](const Tensor& x) { return -x.sum(-1); }, row_sums)),
              ElementsAre("error values/reference output 0"));
  EXPECT_EQ(answer(compared([](const Tensor& x) { return x.flip(-1).cumsum(-1).select(-1, -1); }, row_sums),
                   "reference"),
            "pass");
}

TEST(Reference, AFindingSaysHowManyElementsAreOffAndWhere) {
  const auto kernel = [](const Tensor& x) {
    return at::cat({x.narrow(1, 0, 32) * 2, x.narrow(1, 32, 8) * 0}, 1);
  };
  const Tensor x = at::ones({2, 40});
  x[0][35] = 1.5;
  const OperatorResult result = vet(with_reference(unary(kernel), doubled), {x}, "values/reference", false);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].message, HasSubstr("in float32: output 0 is off in 16 of 80 elements, all "
                                                    "from column 32 on: at [0, 35] it is 0, not 3 ± "));
}

TEST(Reference, AFaultInOneDtypeAloneIsFound) {
  for (const c10::ScalarType dtype : {at::kBFloat16, at::kHalf, at::kDouble, at::kLong}) {
    const Subject subject = unary([&](const Tensor& x) { return x * (x.scalar_type() == dtype ? 3 : 2); });
    const OperatorResult result = vet(with_reference(subject, doubled), {sample({4, 6})}, "values/reference");
    EXPECT_THAT(rules_of(result), ElementsAre("values/reference")) << dtype;
  }
}

TEST(Reference, AGradientIsComparedToo) {
  const auto with_slope = [](double slope) {
    const Subject subject =
        with_backward(doubled, [=](const Tensor& /*x*/, const Tensor& grad) { return grad * slope; });
    return found(vet(with_reference(subject, doubled), {sample({4, 6})}, "values/reference"));
  };
  EXPECT_THAT(with_slope(2.01), ElementsAre("error values/reference gradient of x"));
  EXPECT_THAT(with_slope(2), IsEmpty());
}

TEST(Reference, AWrittenArgumentIsComparedWithTheReferencesResultOrWithItsWrite) {
  const auto against = [](const std::string& reference) {
    return found(vet(op_with_spec("aten::neg_", "reference = '" + reference + "'"), {sample({5})},
                     "values/reference", false));
  };
  EXPECT_THAT(against("aten::neg"), IsEmpty());
  EXPECT_THAT(against("aten::negative_"), IsEmpty());
  EXPECT_THAT(against("aten::abs"), ElementsAre("error values/reference output 0"));
}

TEST(Reference, AReferenceThatRaisesBlamesNobody) {
  const OperatorResult result =
      compared(doubled, [](const Tensor& /*x*/) -> Tensor { TORCH_CHECK(false, "not today"); });
  EXPECT_THAT(found(result), IsEmpty());
  EXPECT_EQ(answer(result, "reference"), "unchecked");
  EXPECT_THAT(result.checks.at("reference").reason, HasSubstr("the reference fails in float32: not today"));
}

TEST(Reference, AnotherShapeIsAnError) {
  EXPECT_THAT(answer(compared([](const Tensor& x) { return x.sum(0); }, row_sums), "reference"),
              HasSubstr("has shape [6], not [4]"));
}

TEST(Reference, ATieMayBreakEitherWayButAZeroMustCount) {
  const Tensor ties = at::tensor({1.0F, 2.0F, 2.0F, 0.0F, 0.0F});
  EXPECT_THAT(found(compared([](const Tensor& x) { return 4 - x.flip(0).argmax(); },
                             [](const Tensor& x) { return x.argmax(); }, ties)),
              IsEmpty());
  EXPECT_THAT(found(compared([](const Tensor& x) { return (x >= 0).sum(); },
                             [](const Tensor& x) { return (x > 0).sum(); }, ties)),
              ElementsAre("error values/reference output 0"));
}

TEST(Reference, ZerosMayTieToo) {
  EXPECT_THAT(found(compared([](const Tensor& x) { return 2 - x.flip(0).argmax(); },
                             [](const Tensor& x) { return x.argmax(); }, at::tensor({0.0F, -1.0F, 0.0F}))),
              IsEmpty());
}

TEST(Reference, AQuantizedNumberMayMoveByAStepButNotWrapAround) {
  const auto quantizer = [](double top) {
    return [=](const Tensor& x) {
      return (x.to(at::kFloat) * 64).round().clamp(-128, top).to(at::kInt).to(at::kChar);
    };
  };
  const Tensor x = at::tensor({2.0F, 0.3F, -1.1F}).to(at::kBFloat16);
  const auto faults = [&](double top) {
    return found(vet(with_reference(unary(quantizer(top)), quantizer(127)), {x}, "values/reference", false));
  };
  EXPECT_THAT(faults(128), ElementsAre("error values/reference output 0"));
  EXPECT_THAT(faults(127), IsEmpty());
}

TEST(Reference, AGivenCallKeepsItsLargeMeanWhenItIsDrawnAgain) {
  const auto variance = [](const Tensor& x) { return x.var(-1, /*unbiased=*/false); };
  const auto faults = [&](const Unary& kernel) {
    return found(
        vet(with_reference(unary(kernel), variance), {sample({4, 64}) + 1000}, "values/reference", false));
  };
  EXPECT_THAT(faults([](const Tensor& x) { return x.square().mean(-1) - x.mean(-1).square(); }),
              ElementsAre("error values/reference output 0"));
  EXPECT_THAT(faults([](const Tensor& x) { return (x - x.mean(-1, true)).square().mean(-1); }), IsEmpty());
}

TEST(Reference, AReferenceOfOnlyNaNComparesNothing) {
  EXPECT_EQ(answer(compared(doubled, [](const Tensor& x) { return x * NAN; }), "reference"), "unchecked");
}

TEST(Reference, NaNInPlaceOfANumberIsAnErrorAndTheReverseOutsideTheDomainIsNot) {
  const auto softmax = [](const Tensor& x) { return x.softmax(-1); };
  const Tensor logits = sample({4, 6}) * 60;
  EXPECT_THAT(
      found(compared([](const Tensor& x) { return x.exp() / x.exp().sum(-1, true); }, softmax, logits)),
      ElementsAre("error values/reference output 0"));
  EXPECT_THAT(
      found(compared([](const Tensor& x) { return x.abs().log(); }, [](const Tensor& x) { return x.log(); })),
      IsEmpty());
}

TEST(Reference, WhereZerosWouldPassTooThereIsNoVerdict) {
  const Subject subject =
      with_reference(unary([](const Tensor& x) { return x * 0; }), [](const Tensor& x) { return x * 1e-9; });
  EXPECT_EQ(answer(vet(subject, {sample({4, 6})}, "values/reference", false), "reference"), "inconclusive");
}

TEST(Reference, ASpecsToleranceAllowsAnApproximation) {
  Subject subject = with_reference(unary([](const Tensor& x) { return at::gelu(x, "tanh"); }),
                                   [](const Tensor& x) { return at::gelu(x); });
  EXPECT_THAT(rules_of(vet(subject, {sample({4, 6})}, "values/reference")), ElementsAre("values/reference"));
  subject.claims.tolerance = Tolerance{.relative = 1e-3, .absolute = 3e-3};
  EXPECT_EQ(answer(vet(subject, {sample({4, 6})}, "values/reference"), "reference"), "pass");
}

}  // namespace
}  // namespace opvet::testing
