#include <ATen/autocast_mode.h>
#include <torch/autograd.h>
#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using torch::autograd::AutogradContext;

Tensor in_single(const Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat, "x must be float32");
  return x * 2;
}

Tensor twice(const Tensor& x) { return x + x; }

template <Tensor (*kKernel)(const Tensor&), bool kCastsEverything>
Tensor with_cast(const Tensor& x) {
  const c10::impl::ExcludeDispatchKeyGuard off(c10::DispatchKey::AutocastCPU);
  return kKernel(kCastsEverything ? x.to(at::kBFloat16) : at::autocast::cached_cast(at::kFloat, x, at::kCPU));
}

Tensor refuse(const Tensor& /*x*/) { TORCH_CHECK(false, "no autocast here"); }

struct Square : torch::autograd::Function<Square> {
  static Tensor forward(AutogradContext* context, const Tensor& x) {
    context->save_for_backward({x});
    return at::mm(x, x);
  }
  static Tensors backward(AutogradContext* context, const Tensors& grads) {
    const Tensor transposed = context->get_saved_variables()[0].t();
    return {at::mm(grads[0], transposed) + at::mm(transposed, grads[0])};
  }
};

TORCH_LIBRARY(autocast_test, m) {
  m.def("mixes(Tensor x) -> Tensor", [](const Tensor& x) { return at::dot(at::mm(x, x)[0], x[0]); });
  m.def("casts_back(Tensor x) -> Tensor",
        [](const Tensor& x) { return at::dot(at::mm(x, x)[0].to(x.dtype()), x[0]); });
  m.def("joins(Tensor x) -> Tensor", [](const Tensor& x) { return at::cat({x, x}); });
  m.def("square(Tensor x) -> Tensor", [](const Tensor& x) { return Square::apply(x); });
  m.def("single(Tensor x) -> Tensor", in_single);
  m.def("single_with_policy(Tensor x) -> Tensor", in_single);
  m.impl("single_with_policy", c10::DispatchKey::AutocastCPU, with_cast<in_single, false>);
  m.def("casts_integers(Tensor x) -> Tensor", twice);
  m.impl("casts_integers", c10::DispatchKey::AutocastCPU, with_cast<twice, true>);
  m.def("refuses(Tensor x) -> Tensor", twice);
  m.impl("refuses", c10::DispatchKey::AutocastCPU, refuse);
}

OperatorResult check(const std::string& name, const std::string& rule) {
  return check_op("autocast_test::" + name, {at::eye(2)}, only({rule}));
}

TEST(Autocast, FindsACallThatFailsOnlyUnderAutocast) {
  for (const char* name : {"mixes", "refuses"}) {
    const Finding finding = check(name, "dtype/autocast").findings.at(0);
    EXPECT_EQ(finding.severity, Severity::Error) << name;
    EXPECT_TRUE(reproduces(finding)) << name;
  }
  EXPECT_THAT(check("casts_back", "dtype/autocast").findings, IsEmpty());
}

TEST(Autocast, IsTriedWithoutVariantsToo) {
  EXPECT_THAT(rules_of(check_op("autocast_test::mixes", {at::eye(2)}, as_written({"dtype"}))),
              ElementsAre("dtype/autocast"));
}

TEST(Autocast, OnlyNotesAFaultInheritedFromATen) {
  const Finding inherited = check("joins", "dtype/autocast").findings.at(0);
  EXPECT_EQ(inherited.severity, Severity::Note);
  EXPECT_TRUE(inherited.inherited);
  EXPECT_EQ(inherited.cause, "aten::cat");
  EXPECT_TRUE(reproduces(inherited));
  const OperatorResult own = check_op("aten::cat", {Tensors{vector3(), vector3()}}, only({"dtype/autocast"}));
  EXPECT_EQ(own.findings.at(0).severity, Severity::Error);
}

TEST(Autocast, FindsAnIntegerOutputThatChangesItsDtype) {
  const Finding finding = check("casts_integers", "dtype/autocast").findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("returns int64 as output 0, but bfloat16 under bfloat16 autocast"));
  EXPECT_TRUE(reproduces(finding));
}

TEST(Autocast, FindsABackwardThatCannotTakeTheLoweredGradient) {
  const Finding finding = check("square", "dtype/autocast").findings.at(0);
  EXPECT_EQ(finding.concerns, "backward");
  EXPECT_TRUE(reproduces(finding));
}

TEST(Autocast, NotesARejectedLowPrecisionInputOutsideATenOnly) {
  const OperatorResult result = check("single", "dtype");
  ASSERT_THAT(found(result), ElementsAre("note dtype/autocast-input x"));
  EXPECT_TRUE(reproduces(result.findings[0]));
  EXPECT_THAT(check("single_with_policy", "dtype").findings, IsEmpty());
  EXPECT_THAT(check_op("aten::dot", {vector3(), vector3()}, only({"dtype/autocast-input"})).findings,
              IsEmpty());
}

TEST(Autocast, NamesThePolicyObserved) {
  const auto policy = [](std::string_view op, const std::vector<c10::IValue>& arguments) {
    const auto policies = check_op(op, arguments, only({"dtype/autocast"})).dtypes.autocast;
    EXPECT_EQ(policies.at("bfloat16"), policies.at("float16")) << op;
    return policies.at("bfloat16");
  };
  EXPECT_EQ(policy("aten::mm", {at::eye(2), at::eye(2)}), "lower precision");
  EXPECT_EQ(policy("aten::prod", {vector3()}), "float32");
  EXPECT_EQ(policy("aten::stack", {Tensors{vector3(), vector3()}}), "widest");
  EXPECT_EQ(policy("aten::add.Tensor", {vector3(), vector3()}), "none");
}

}  // namespace
}  // namespace opvet::testing
