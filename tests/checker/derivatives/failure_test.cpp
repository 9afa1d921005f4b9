// A derivative that raises is one finding under one rule, so these run all the checks that could meet it.
#include <stdexcept>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using Action = std::function<void()>;

OperatorResult check(const Subject& subject, const Stack& arguments = {sample({2, 2})}) {
  return check_calls(subject, {call_of(subject, arguments)},
                     only({"autograd/raises", "dtype/grad", "dtype/autocast", "layout/strided"}));
}

Tensor twice(const Tensor& x) { return 2 * x; }

Subject whose_backward_does(const Action& action) {
  return with_backward(twice, [=](const Tensor& /*x*/, const Tensor& grad) {
    action();
    return twice(grad);
  });
}

Subject whose_jvp_does(const Action& action) {
  return unary([=](const Tensor& x) {
    if (x._fw_grad(0).defined()) action();
    return twice(x);
  });
}

std::vector<Action> accidents() {
  return {[] { throw std::out_of_range("unsupported key"); }, [] { at::ones({2}).view({3}); },
          [] { TORCH_INTERNAL_ASSERT(false, "not implemented"); },
          [] { TORCH_CHECK(false, "saved must be 3-D"); }};
}

std::vector<Action> refusals() {
  return {[] { TORCH_CHECK_NOT_IMPLEMENTED(false, "later"); },
          [] { TORCH_CHECK(false, "this operator is for inference only"); }};
}

TEST(Failure, ABackwardThatRaisesByAccidentIsOneError) {
  for (const Action& accident : accidents()) {
    const OperatorResult result = check(whose_backward_does(accident));
    ASSERT_THAT(found(result), ElementsAre("error autograd/raises"));
    EXPECT_THAT(answer(result, "autograd"), HasSubstr("fail; f accepts the call, but backward raises: "));
  }
}

TEST(Failure, SoIsAJvp) {
  for (const Action& accident : accidents()) {
    const OperatorResult result = check(whose_jvp_does(accident));
    ASSERT_THAT(found(result), ElementsAre("error autograd/raises"));
    EXPECT_THAT(result.findings[0].message, HasSubstr("forward AD raises: "));
  }
}

TEST(Failure, ARefusalOnPurposeIsNoFault) {
  for (const Action& refusal : refusals()) {
    EXPECT_EQ(answer(check(whose_backward_does(refusal)), "autograd"), "not-applicable");
    EXPECT_EQ(answer(check(whose_jvp_does(refusal)), "autograd"), "pass");
  }
  EXPECT_EQ(answer(check(whose_backward_does([] {})), "autograd"), "pass");
}

TEST(Failure, IsAnErrorOnAGuessedCallTooAndShowsWithoutVariants) {
  const Subject subject = whose_backward_does(accidents()[0]);
  const OperatorResult result = vet_guess(subject, {sample({3})}, "autograd");
  ASSERT_THAT(found(result), ElementsAre("error autograd/raises"));
  EXPECT_EQ(found(vet_call(subject, result.findings[0].call, "autograd", /*variants=*/false)), found(result));
}

TEST(Failure, LeavesTheChecksThatNeedBackwardOpen) {
  const OperatorResult raises = vet(whose_backward_does(accidents()[0]), {sample({3})}, "composite");
  EXPECT_THAT(raises.gaps(), ElementsAre("backward", "double-backward"));
  EXPECT_THAT(vet(whose_backward_does(refusals()[0]), {sample({3})}, "composite").gaps(), IsEmpty());
}

TEST(Failure, AfterAutocastIsAnAutocastFault) {
  const Unary square = [](const Tensor& x) { return x.mm(x); };
  const auto gradient = [](const Tensor& x, const Tensor& grad) { return grad.mm(x.t()) + x.t().mm(grad); };
  const OperatorResult result = check(with_backward(square, gradient));
  ASSERT_THAT(found(result), ElementsAre("error dtype/autocast backward"));
  EXPECT_TRUE(result.findings[0].call.context.autocast);
  const auto casts = [=](const Tensor& x, const Tensor& grad) { return gradient(x, grad.to(x.dtype())); };
  EXPECT_THAT(found(check(with_backward(square, casts))), IsEmpty());
}

TEST(Failure, OnAMixIsADtypeFaultWhetherTheMixWasGivenOrNot) {
  const auto product = [](bool casts) {
    const auto backward = [=](const Tensors& in, const Tensor& grad, auto&) {
      if (!casts && in[0].is_floating_point()) at::lerp(in[0], in[1], 0.5);
      return Tensors{(grad * in[1].conj()).to(in[0].dtype()), (grad * in[0].conj()).to(in[1].dtype())};
    };
    return with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] * in[1]; }, backward});
  };
  for (const c10::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Stack arguments = {sample({3}), sample({3}, dtype)};
    EXPECT_THAT(found(check(product(false), arguments)), ElementsAre("error dtype/grad")) << dtype;
    EXPECT_THAT(found(check(product(true), arguments)), IsEmpty()) << dtype;
  }
}

TEST(Failure, OnTheExpandedGradientOfASumIsALayoutFault) {
  const Subject subject = with_backward(twice, [](const Tensor& /*x*/, const Tensor& grad) {
    TORCH_CHECK(grad.numel() == 1 || grad.stride(-1) != 0, "a broadcast gradient is not supported");
    return twice(grad);
  });
  const OperatorResult result = check(subject);
  ASSERT_THAT(found(result), ElementsAre("error layout/strided grad of output 0"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("expanded"));
  EXPECT_EQ(result.findings[0].standing, Standing::Ordinary);
}

TEST(Failure, OnASavedInputThatIsNotContiguousIsALayoutFault) {
  const auto flattening = [](bool copies) {
    return with_backward(twice, [=](const Tensor& x, const Tensor& grad) {
      (copies ? x.contiguous() : x).view(-1);
      return twice(grad);
    });
  };
  for (const Tensor& x : {sample({2, 3}), sample({3, 2}).t()}) {
    EXPECT_THAT(found(check(flattening(false), {x})), ElementsAre("error layout/strided x"));
    EXPECT_THAT(found(check(flattening(true), {x})), IsEmpty());
  }
}

TEST(Failure, WhenOnlyOneArgumentRequiresGradIsFound) {
  const auto backward = [](const Tensors& in, const Tensor& grad, auto&) {
    Tensors gradients;
    if (in[0].requires_grad()) gradients.push_back(grad);
    return Tensors{grad, gradients.at(0)};
  };
  const Subject subject =
      with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] + in[1]; }, backward});
  EXPECT_THAT(answer(vet(subject, {sample({3}), sample({3})}, "autograd"), "autograd"),
              HasSubstr("fail; f accepts the call, but backward for w alone raises"));
}

TEST(Failure, IsNotAutocastsIfSinglePrecisionShowsItToo) {
  // Its forward takes bfloat16 only under autocast, and its backward always raises for this norm.
  const OperatorResult result = check(op("aten::linalg_cond"), {sample({3, 3}) + at::eye(3), 1});
  EXPECT_THAT(rules_of(result), Not(Contains("dtype/autocast")));
}

}  // namespace
}  // namespace opvet::testing
