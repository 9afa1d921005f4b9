#include <ATen/TensorSubclassLikeUtils.h>
#include <torch/autograd.h>
#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using torch::autograd::AutogradContext;

using Formula = at::Tensor (*)(const at::Tensor& grad, const at::Tensor& x);

/// x * x, with this derivative.
template <Formula formula>
struct Square : torch::autograd::Function<Square<formula>> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    context->save_for_backward({x});
    return x * x;
  }
  static Tensors backward(AutogradContext* context, const Tensors& grads) {
    return {formula(grads[0], context->get_saved_variables()[0])};
  }
};

at::Tensor values() { return at::tensor({0.5F, -1.5F, 2.F}); }
OperatorResult check(const TensorFunction& function) {
  return check_function(function, {values().requires_grad_()}, only({"composite"}));
}

template <Formula formula>
OperatorResult check_formula() {
  return check([](const Tensors& t) { return Tensors{Square<formula>::apply(t[0])}; });
}

at::Tensor right(const at::Tensor& grad, const at::Tensor& x) { return 2 * x * grad; }
at::Tensor in_place(const at::Tensor& grad, const at::Tensor& x) { return (2 * x).mul_(grad); }
at::Tensor ignores_grad_when_wrapped(const at::Tensor& grad, const at::Tensor& x) {
  return at::isTensorSubclassLike(grad) ? 2 * x : right(grad, x);
}
at::Tensor spends_its_grad(const at::Tensor& grad, const at::Tensor& x) { return grad.detach().mul_(2) * x; }
at::Tensor with_faulty_derivative(const at::Tensor& grad, const at::Tensor& x) {
  return right(grad, x) + 0 * Square<in_place>::apply(x);
}

TEST(Backward, PassesACompliantFormulaOnEveryChoiceOfInputAndGradient) {
  const OperatorResult result = check_formula<right>();
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("backward"), (Outcome{Status::Pass, 4}));
  EXPECT_EQ(result.checks.at("double-backward").status, Status::Pass);
  EXPECT_THAT(rules_of(check_formula<spends_its_grad>()), IsEmpty());
}

TEST(Backward, FindsAWriteThatOnlyAWrappedGradientShows) {
  const OperatorResult result = check_formula<in_place>();
  ASSERT_THAT(rules_of(result), ElementsAre("composite/write"));
  EXPECT_EQ(result.checks.at("forward").status, Status::Pass);
  EXPECT_EQ(result.findings[0].check, "backward");
  EXPECT_THAT(result.findings[0].wrapped, ElementsAre("grad of output 0"));
  EXPECT_THAT(result.findings[0].location.function, HasSubstr("in_place"));
}

TEST(Backward, UsesGradientsThatAreNotAllOnes) {
  const OperatorResult result = check_formula<ignores_grad_when_wrapped>();
  ASSERT_FALSE(result.findings.empty());
  EXPECT_EQ(result.findings[0].rule, Rule::CompositeResult);
  EXPECT_EQ(result.findings[0].concerns, "gradient of a");
}

TEST(Backward, FindsItsFaultsBehindAForwardFault) {
  const auto both = [](const Tensors& t) {
    return Tensors{Square<in_place>::apply(t[0]) * t[0].const_data_ptr<float>()[0]};
  };
  EXPECT_THAT(rules_of(check(both)), ElementsAre("composite/data", "composite/write"));
}

TEST(Backward, DifferentiatesEveryOutput) {
  const auto second = [](const Tensors& t) { return Tensors{t[0].sin(), Square<in_place>::apply(t[0])}; };
  EXPECT_THAT(rules_of(check(second)), ElementsAre("composite/write"));
}

TEST(Backward, DifferentiatesUnmarkedFloatsOnlyWithVariantsAndWhereAllowed) {
  const std::vector<c10::IValue> arguments = {values().view({1, 3}), at::tensor({1L}), at::ones({3})};
  Settings settings = only({"composite"});
  EXPECT_EQ(check_op("aten::nll_loss", arguments, settings).checks.at("backward").status, Status::Pass);
  settings.variants = false;
  EXPECT_EQ(check_op("aten::nll_loss", arguments, settings).checks.at("backward").status,
            Status::NotApplicable);
}

TEST(Backward, AnInferenceOnlyKernelBuiltFromAtenCallsIsNotBlamed) {
  torch::Library library(torch::Library::FRAGMENT, "inference", std::nullopt, __FILE__, __LINE__);
  library.def("twice(Tensor x) -> Tensor");
  library.impl("twice", c10::kCPU, [](const at::Tensor& x) { return x * 2; });
  const OperatorResult result = check_op("inference::twice", {values()}, only({"composite"}));
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("backward"),
            (Outcome{Status::NotApplicable, 0, "no derivative is registered for it"}));
}

TEST(DoubleBackward, FindsAFaultInTheDerivativeOfTheDerivative) {
  const OperatorResult result = check_formula<with_faulty_derivative>();
  ASSERT_THAT(rules_of(result), ElementsAre("composite/write"));
  EXPECT_EQ(result.findings[0].check, "double-backward");
  EXPECT_EQ(result.checks.at("backward").status, Status::Pass);
}

TEST(ForwardAd, FindsAFaultThatOnlyAWrappedTangentShows) {
  const auto reads_tangent = [](const Tensors& t) {
    const at::Tensor& tangent = t[0]._fw_grad(0);
    return Tensors{t[0] * (tangent.defined() && tangent.sum().item<float>() > 100 ? 0 : 2)};
  };
  const OperatorResult result = check(reads_tangent);
  ASSERT_THAT(rules_of(result), ElementsAre("composite/item"));
  EXPECT_EQ(result.findings[0].check, "forward-ad");
  EXPECT_THAT(result.findings[0].wrapped, ElementsAre("tangent of a"));
  EXPECT_EQ(check([](const Tensors& t) { return Tensors{t[0] * 2}; }).checks.at("forward-ad"),
            (Outcome{Status::Pass, 4}));
}

TEST(ForwardAd, AllowsATangentTheRoundingOfALessPrecisePrimal) {
  const at::Tensor x = at::tensor({1.337158203125F, 0.341064453125F, 0.692626953125F});
  const OperatorResult result = check_op("aten::prod", {x, at::kBFloat16}, only({"composite"}));
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("forward-ad").status, Status::Pass);
}

TEST(ForwardAd, IsNotApplicableWithoutAFormula) {
  EXPECT_EQ(check_formula<right>().checks.at("forward-ad").status, Status::NotApplicable);
}

}  // namespace
}  // namespace opvet::testing
