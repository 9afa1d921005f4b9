#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor twice(const Tensor& x) {
  const at::AutoDispatchBelowAutograd guard;
  return 2 * x;
}

void double_in_place(const Tensor& x) { x.copy_(twice(x)); }

void double_unrecorded(const Tensor& x) {
  const at::AutoDispatchBelowAutograd guard;
  x.mul_(2);
}

TORCH_LIBRARY(autograd_test, m) {
  m.def("unregistered(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, twice));
  m.def("inference_only(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, twice));
  m.impl("inference_only", c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  m.def("index_of(Tensor x) -> Tensor",
        torch::dispatch(c10::DispatchKey::CPU, [](const Tensor& x) { return x.argmax(); }));
  m.def("unregistered_(Tensor(a!) x) -> ()", torch::dispatch(c10::DispatchKey::CPU, double_in_place));
  m.def("unrecorded_(Tensor(a!) x) -> ()", double_unrecorded);
}

TEST(Autograd, AKernelWithoutADerivativeIsAnErrorOnlyIfTheCallRequiresGrad) {
  const Subject subject = op("autograd_test::unregistered");
  EXPECT_THAT(found(vet(subject, {leaf(sample({3}))}, "autograd/missing")),
              ElementsAre("error autograd/missing"));
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd/missing")),
              ElementsAre("warning autograd/missing"));
  EXPECT_EQ(answer(vet(subject, {sample({3})}, "autograd", /*variants=*/false), "autograd"),
            "not-applicable");
}

TEST(Autograd, AMissingDerivativeIsNotAlsoAWrongOne) {
  for (const char* name :
       {"autograd_test::unregistered", "autograd_test::unregistered_", "autograd_test::unrecorded_"}) {
    const auto findings = found(vet(op(name), {leaf(sample({3}))}, "autograd"));
    EXPECT_THAT(findings, Contains("error autograd/missing")) << name;
    EXPECT_THAT(findings, Not(Contains(HasSubstr("wrong")))) << name;
  }
}

TEST(Autograd, ACallerInheritsAMissingDerivative) {
  const Subject subject = unary([](const Tensor& x) {
    Stack stack = {x};
    op("autograd_test::unregistered").invoke(stack);
    return stack[0].toTensor().sin();
  });
  EXPECT_THAT(found(vet(subject, {leaf(sample({3}))}, "autograd/missing")),
              ElementsAre("error autograd/missing"));
}

TEST(Autograd, SayingNotImplementedOrReturningIntegersIsNoFault) {
  for (const char* name : {"autograd_test::inference_only", "autograd_test::index_of"}) {
    EXPECT_EQ(answer(vet(op(name), {leaf(sample({3}))}, "autograd"), "autograd"), "not-applicable") << name;
  }
}

TEST(Autograd, ABackwardThatRaisesIsAnError) {
  const Subject subject = with_backward([](const Tensor& x) { return x.sum(); },
                                        [](const Tensor&, const Tensor& grad) { return grad; });
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd")), ElementsAre("error autograd/raises"));
  EXPECT_EQ(answer(vet(op("aten::sin"), {sample({3})}, "autograd"), "autograd"), "pass");
}

TEST(Autograd, ABackwardThatRaisesOnlyOnAMixOfDtypesIsLeftToTheDtypeRules) {
  const Subject subject = with_formulas({"x", "w"}, {[](const Tensors& in) { return in[0] + in[1]; },
                                                     [](const Tensors& in, const Tensor& grad, auto&) {
                                                       TORCH_CHECK(in[0].dtype() == in[1].dtype(), "mixed");
                                                       return Tensors{grad, grad};
                                                     }});
  EXPECT_THAT(found(vet(subject, {sample({3}), sample({3}, at::kDouble)}, "autograd")), IsEmpty());
}

TEST(Autograd, ATangentOfTheWrongShapeIsNoRefusal) {
  const Subject subject = unary([](const Tensor& x) {
    if (x._fw_grad(0).defined()) x.detach().sum()._set_fw_grad(at::ones({1, 1}), 0, /*is_inplace_op=*/false);
    return x.sum();
  });
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd")), ElementsAre("error autograd/raises"));
}

TEST(Autograd, ADroppedTangentIsANote) {
  const Subject subject = unary([](const Tensor& x) { return x._fw_primal(0).sin(); });
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd")), ElementsAre("note autograd/no-tangent"));
  EXPECT_THAT(found(vet(op("aten::detach"), {sample({3})}, "autograd")), IsEmpty());
}

TEST(Autograd, AnUpdateWithoutADerivativeIsANoteUnlessTheCallerAsksForGradients) {
  const Subject subject = op("autograd_test::unregistered_");
  EXPECT_THAT(found(vet(subject, {sample({3})}, "autograd/missing")), ElementsAre("note autograd/missing"));
}

TEST(Autograd, AFormulaThatSaysWhyItCannotRunRefuses) {
  EXPECT_THAT(found(vet(op("aten::linalg_qr"), {sample({3, 3}), "r"}, "autograd")), IsEmpty());
}

}  // namespace
}  // namespace opvet::testing
