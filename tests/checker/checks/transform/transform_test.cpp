#include <ATen/functorch/BatchedTensorImpl.h>
#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor running_total(const Tensor& x, bool /*moves*/) { return x.cumsum(-1); }

Tensor running_total_rule(const Tensor& x, bool moves) {
  const c10::impl::ExcludeDispatchKeyGuard below(c10::DispatchKey::FuncTorchBatched);
  const auto* batched = at::functorch::maybeGetBatchedImpl(x);
  const Tensor value = moves ? batched->value().movedim(batched->bdim(), 0) : batched->value();
  return at::functorch::makeBatched(value.cumsum(-1), moves ? 0 : batched->bdim(), batched->level());
}

TORCH_LIBRARY(transform_test, library) {
  library.def("running_total(Tensor x, bool moves) -> Tensor");
  library.impl("running_total", torch::dispatch(c10::DispatchKey::CPU, running_total));
  library.impl("running_total", torch::dispatch(c10::DispatchKey::FuncTorchBatched, running_total_rule));
  library.def("no_rule(Tensor x, bool moves) -> Tensor",
              torch::dispatch(c10::DispatchKey::CPU, running_total));
  library.def("first_row(Tensor(a) x) -> Tensor(a)",
              torch::dispatch(c10::DispatchKey::CPU, [](const Tensor& x) { return x[0]; }));
  library.def("composite_row(Tensor(a) x) -> Tensor(a)", [](const Tensor& x) { return x[0]; });
  library.def("bump(Tensor(a!) x, bool hides) -> ()", [](const Tensor& x, bool hides) {
    (hides && x.key_set().has(c10::DispatchKey::Functionalize) ? x.clone() : x).add_(1);
  });
}

TEST(Vmap, ARuleMustHeedWhereTheBatchDimensionIs) {
  const Subject subject = op("transform_test::running_total");
  EXPECT_THAT(answer(vet(subject, {matrix2x3(), false}, "transform/vmap"), "vmap"),
              HasSubstr("fail; transform_test::running_total gives another result under vmap over `x`, "
                        "batched in the last dimension"));
  EXPECT_EQ(answer(vet(subject, {matrix2x3(), true}, "transform/vmap"), "vmap"), "pass");
}

TEST(Vmap, PyTorchsOwnLoopIsNoPassAndRandomNumbersAreNoFault) {
  EXPECT_EQ(answer(vet(op("transform_test::no_rule"), {matrix2x3(), true}, "transform/vmap"), "vmap"),
            "not-applicable");
  EXPECT_THAT(
      found(vet(unary([](const Tensor& x) { return x + at::rand({3}); }), {vector3()}, "transform/vmap")),
      IsEmpty());
}

TEST(Vmap, ACompositeFaultSaysWhatItBreaksAndBothHaveOneCause) {
  const auto scale = [](const Tensors& in) { return Tensors{in[0] * in[1].sum().item<double>()}; };
  const OperatorResult result =
      check_function(scale, {vector3(), vector3()}, only({"composite/item", "transform/vmap"}));
  ASSERT_THAT(rules_of(result), ElementsAre("composite/item", "transform/vmap"));
  EXPECT_THAT(result.findings[0].message, HasSubstr(", so it raises under vmap over `b`"));
  EXPECT_EQ(result.findings[0].cause_id(), result.findings[1].cause_id());
  EXPECT_NE(result.findings[0].id(), result.findings[1].id());
}

TEST(Vmap, AWaiverOfTheCompositeFaultCoversIt) {
  Subject subject = unary([](const Tensor& x) { return x * x.sum().item<double>(); });
  EXPECT_THAT(rules_of(vet(subject, {vector3()}, "transform/vmap")), ElementsAre("transform/vmap"));
  subject.claims.waivers = {{{Rule::CompositeItem}, "", "known"}};
  EXPECT_THAT(rules_of(vet(subject, {vector3()}, "transform/vmap")), IsEmpty());
}

TEST(BatchedDerivatives, AFormulaMustNotCallAnOutForm) {
  const auto twice = [](const Tensor& x) { return x * 2; };
  const auto into = [](const Tensor& /*x*/, const Tensor& grad) {
    Tensor result = at::empty_like(grad);
    return at::add_out(result, grad, grad);
  };
  const auto plain = [](const Tensor& /*x*/, const Tensor& grad) { return grad + grad; };
  EXPECT_THAT(found(vet(with_backward(twice, into), {vector3()}, "transform/vmap")),
              ElementsAre("error transform/vmap backward"));
  EXPECT_EQ(answer(vet(with_backward(twice, plain), {vector3()}, "transform/vmap"), "batched-derivatives"),
            "pass");
}

TEST(BatchedDerivatives, TangentsAreBatchedToo) {
  EXPECT_EQ(
      check_op("aten::sin", {vector3()}, only({"transform/vmap"})).checks.at("batched-derivatives").runs, 4);
}

TEST(Functionalize, AWriteMustReachTheArgument) {
  const Subject bump = op("transform_test::bump");
  EXPECT_THAT(found(vet(bump, {vector3(), true}, "transform/functionalize")),
              ElementsAre("error transform/functionalize"));
  EXPECT_EQ(answer(vet(bump, {vector3(), false}, "transform/functionalize"), "functionalize"), "pass");
}

TEST(Functionalize, AKernelsViewIsAMissingFeatureAndACompositesIsFollowed) {
  EXPECT_THAT(found(vet(op("transform_test::first_row"), {matrix2x3()}, "transform/functionalize")),
              ElementsAre("warning transform/functionalize"));
  const OperatorResult composite =
      vet(op("transform_test::composite_row"), {matrix2x3()}, "transform/functionalize");
  EXPECT_EQ(answer(composite, "functionalize"), "pass");
  EXPECT_EQ(composite.checks.at("functionalize").runs, 2);
}

TEST(Transforms, WithoutPythonOneNoteSaysWhatIsLeftOut) {
  const OperatorResult result = check_op("aten::sin", {vector3()}, only({"transform"}));
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("need Python")));
  EXPECT_THAT(result.gaps(), IsEmpty());
  EXPECT_THAT(check_op("aten::sin", {vector3()}, only({"transform/vmap"})).notes, IsEmpty());
}

}  // namespace
}  // namespace opvet::testing
