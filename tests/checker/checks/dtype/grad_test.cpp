#include <torch/autograd.h>
#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using torch::autograd::AutogradContext;

enum class Flaw : std::uint8_t { None, Mix, AssumesSingle, Always, NoHalf };

template <Flaw kFlaw>
struct Product : torch::autograd::Function<Product<kFlaw>> {
  static Tensor forward(AutogradContext* context, const Tensor& a, const Tensor& b) {
    TORCH_CHECK(a.dim() == 1 && b.dim() == 1 && a.is_floating_point() && b.is_floating_point());
    TORCH_CHECK(kFlaw != Flaw::AssumesSingle || a.dtype() == b.dtype());
    context->save_for_backward({a, b});
    return a * b;
  }
  static Tensors backward(AutogradContext* context, const Tensors& grads) {
    const Tensors saved = context->get_saved_variables();
    TORCH_CHECK(kFlaw != Flaw::Always, "wrong dtype, it claims");
    TORCH_CHECK(kFlaw != Flaw::NoHalf || grads[0].dtype() != at::kHalf,
                "backward is not implemented for 'Half'");
    if (kFlaw == Flaw::Mix) at::dot(grads[0], saved[0]);
    if (kFlaw == Flaw::AssumesSingle) at::dot(grads[0], at::ones(grads[0].sizes()));
    return {grads[0] * saved[1], grads[0] * saved[0]};
  }
};

template <Flaw kFlaw>
Tensor product(const Tensor& a, const Tensor& b) {
  return Product<kFlaw>::apply(a, b);
}

Tensor with_double_tangent(const Tensor& x) {
  const Tensor result = x._fw_primal(0).detach().clone();
  if (x._fw_grad(0).defined()) result._set_fw_grad(x._fw_grad(0).to(at::kDouble), 0, false);
  return result;
}

TORCH_LIBRARY(grad_test, m) {
  m.def("sound(Tensor a, Tensor b) -> Tensor", product<Flaw::None>);
  m.def("mix(Tensor a, Tensor b) -> Tensor", product<Flaw::Mix>);
  m.def("single(Tensor a, Tensor b) -> Tensor", product<Flaw::AssumesSingle>);
  m.def("always(Tensor a, Tensor b) -> Tensor", product<Flaw::Always>);
  m.def("no_half(Tensor a, Tensor b) -> Tensor", product<Flaw::NoHalf>);
  m.def("calls_huber(Tensor a, Tensor b) -> Tensor",
        [](const Tensor& a, const Tensor& b) { return at::huber_loss(a, b); });
  m.def("calls_var(Tensor a, Tensor b) -> Tensor",
        [](const Tensor& a, const Tensor& /*b*/) { return a.var(); });
  m.def("double_tangent(Tensor x) -> Tensor", with_double_tangent);
}

OperatorResult check(const std::string& name) {
  return check_op("grad_test::" + name, {vector3(), vector3()}, only({"dtype/grad"}));
}

TEST(GradDtype, FindsABackwardThatRaisesOnAMix) {
  const OperatorResult result = check("mix");
  ASSERT_THAT(rules_of(result), ElementsAre("dtype/grad"));
  EXPECT_EQ(result.status(), Status::Fail);
  EXPECT_EQ(row_of(result, {"a=float32", "b=float64"}).backward, Support::No);
  EXPECT_TRUE(reproduces(result.findings[0]));
}

TEST(GradDtype, FindsABackwardThatAssumesFloat32) { EXPECT_TRUE(reproduces(check("single").findings.at(0))); }

TEST(GradDtype, PassesABackwardThatPromotes) {
  const OperatorResult result = check("sound");
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_EQ(row_of(result, {"a=float32", "b=float64"}).backward, Support::Yes);
}

TEST(GradDtype, LeavesABackwardThatAlwaysRaisesToAnotherRule) {
  EXPECT_THAT(check("always").findings, IsEmpty());
}

TEST(GradDtype, OnlyTabulatesADtypeThatBackwardLeavesOutOnPurpose) {
  const OperatorResult result = check("no_half");
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_EQ(row_of(result, {"a=float16", "b=float16"}).backward, Support::No);
}

TEST(GradDtype, FindsATangentOfAnotherDtype) {
  const Finding finding =
      check_op("grad_test::double_tangent", {vector3()}, only({"dtype/grad"})).findings.at(0);
  EXPECT_EQ(finding.message, "grad_test::double_tangent gives output 0, which is float32, a float64 tangent");
  EXPECT_TRUE(reproduces(finding));
}

TEST(GradDtype, OnlyNotesAFaultOfATensFormulas) {
  for (const auto& [name, cause] :
       {std::pair{"calls_huber", "aten::huber_loss"}, {"calls_var", "aten::var.correction"}}) {
    const OperatorResult result = check(name);
    EXPECT_EQ(result.status(), Status::Pass) << name;
    ASSERT_THAT(result.findings, Contains(::testing::Field(&Finding::cause, cause)));
    EXPECT_TRUE(reproduces(result.findings[0])) << name;
  }
  const Stack mix = {vector3(), vector3(at::kDouble)};
  EXPECT_THAT(found(vet(op("grad_test::calls_huber"), mix, "dtype/grad")), Contains("note dtype/grad"));
  EXPECT_THAT(found(vet(op("aten::huber_loss"), mix, "dtype/grad")), Contains("error dtype/grad"));
}

TEST(GradDtype, IsNotApplicableWithoutDerivatives) {
  EXPECT_EQ(check_op("aten::argmax", {vector3()}, only({"dtype/grad"})).checks.at("grad-dtype").status,
            Status::NotApplicable);
}

}  // namespace
}  // namespace opvet::testing
