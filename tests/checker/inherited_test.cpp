#include "checker/run/inner_calls.h"
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Finding only_finding(const OperatorResult& result) {
  EXPECT_THAT(result.findings, ::testing::SizeIs(1));
  return result.findings.at(0);
}

/// `narrow` with a tensor for its start reads that tensor's value.
Tensor narrowed(const Tensor& x) { return at::narrow(x, 0, x.argmin(), 1); }

TEST(Inherited, IsAFaultThatOneOfPyTorchsOperatorsShowsAlone) {
  const OperatorResult result = vet(unary(narrowed), {vector3()}, "composite");
  const Finding finding = only_finding(result);
  EXPECT_TRUE(finding.inherited);
  EXPECT_EQ(finding.cause, "aten::narrow.Tensor");
  EXPECT_EQ(finding.severity, Severity::Note);
  EXPECT_EQ(result.status(), Status::Pass);
}

TEST(Inherited, IsNotTheSameFaultInTheAuthorsOwnLine) {
  const Subject subject =
      unary([](const Tensor& x) { return x.narrow(0, x.argmin().item<std::int64_t>(), 1); });
  const Finding finding = only_finding(vet(subject, {vector3()}, "composite"));
  EXPECT_FALSE(finding.inherited);
  EXPECT_EQ(finding.severity, Severity::Error);
}

TEST(Inherited, DoesNotHideAFaultOfTheAuthorsUnderTheSameRule) {
  const Subject subject = unary([](const Tensor& x) {
    const Tensor smallest = narrowed(x);
    return smallest * x.sum().item<float>();
  });
  EXPECT_EQ(vet(subject, {vector3()}, "composite").status(), Status::Fail);
}

TEST(Inherited, FindingsOfOneCauseShareItsId) {
  Subject other = unary([](const Tensor& x) { return narrowed(x.sin()); });
  other.info.name = "g";
  const Finding first = only_finding(vet(unary(narrowed), {vector3()}, "composite"));
  const Finding second = only_finding(vet(other, {vector3()}, "composite"));
  EXPECT_NE(first.id(), second.id());
  EXPECT_EQ(first.cause_id(), second.cause_id());
}

TEST(Inherited, IsNotAFaultOfTheOperatorThatIsAskedAbout) {
  const Finding finding =
      only_finding(vet(op("aten::narrow.Tensor"), {vector3(), 0, at::ones({}, at::kLong), 1}, "composite"));
  EXPECT_FALSE(finding.inherited);
  EXPECT_EQ(finding.severity, Severity::Error);
}

TEST(Inherited, IsNotWhatTheInnerOperatorDoesOnPurpose) {
  const Subject accumulates = unary([](const Tensor& x) { return at::empty_like(x).add_(x); });
  const Subject ignores_strides = unary([](const Tensor& x) { return x.as_strided({2, 3}, {3, 1}).clone(); });
  EXPECT_THAT(found(vet(accumulates, {sample({3})}, "layout/uninitialized")),
              ElementsAre("error layout/uninitialized output 0"));
  EXPECT_THAT(found(vet(ignores_strides, {sample({2, 3})}, "layout/strided")),
              ElementsAre("error layout/strided x"));
}

TEST(Inherited, IsNotABackwardThatHandsPyTorchBadArguments) {
  const Subject subject = with_backward([](const Tensor& x) { return x.sin(); },
                                        [](const Tensor& x, const Tensor& grad) { return grad.mm(x); });
  EXPECT_THAT(found(vet(subject, {sample({2, 3})}, "autograd")), ElementsAre("error autograd/raises"));
}

TEST(Inherited, LayerNormPassesUnderEveryRule) {
  const auto layer_norm = [](const Tensors& t) { return Tensors{at::layer_norm(t[0], {3}, t[1], t[2])}; };
  const OperatorResult result = check_function(layer_norm, {sample({2, 3}), sample({3}), vector3()}, {});
  EXPECT_EQ(result.status(), Status::Pass) << ::testing::PrintToString(result.findings);
}

TEST(Inherited, WithinATenTheKernelsThatMakeUpAnOperatorAreThatOperator) {
  const OperatorInfo& batch_norm = get_operator("aten::batch_norm");
  for (const char* inner : {"aten::native_batch_norm", "aten::_softmax", "aten::threshold_backward"}) {
    EXPECT_FALSE(can_inherit_from(batch_norm, inner)) << inner;
    EXPECT_TRUE(can_inherit_from({"mylib::batch_norm"}, inner)) << inner;
  }
  EXPECT_TRUE(can_inherit_from(batch_norm, "aten::cat"));
  EXPECT_FALSE(can_inherit_from({"mylib::f"}, "mylib::g"));
}

TEST(Inherited, IsWhatANamesakeOfTheInnerOperatorDoesOnPurpose) {
  Subject subject = unary([](const Tensor& x) { return at::empty_like(x); });
  EXPECT_EQ(only_finding(vet(subject, {sample({3})}, "layout/uninitialized")).severity, Severity::Error);
  subject.info.name = "mylib::empty_like";
  const Finding finding = only_finding(vet(subject, {sample({3})}, "layout/uninitialized"));
  EXPECT_EQ(finding.cause, "aten::empty_like");
  EXPECT_EQ(finding.severity, Severity::Warning);
}

}  // namespace
}  // namespace opvet::testing
