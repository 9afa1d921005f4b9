#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor add_as_first(const Tensor& a, const Tensor& b) { return (a + b).to(a.scalar_type()); }

TORCH_LIBRARY(promotion_test, m) {
  m.def("add_as_first(Tensor a, Tensor b) -> Tensor", add_as_first, {at::Tag::pointwise});
  m.def("untagged(Tensor a, Tensor b) -> Tensor", add_as_first);
  m.def("split_mind(Tensor a) -> Tensor",
        [](const Tensor& a) { return a.scalar_type() == at::kInt ? a * 1.0 : a.clone(); },
        {at::Tag::pointwise});
}

OperatorResult check(std::string_view op, const std::vector<c10::IValue>& arguments,
                     const Claims& claims = {}) {
  return check_op(op, arguments, only({"dtype/promotion"}), claims);
}

TEST(Promotion, WarnsOfAPointwiseOperatorThatIgnoresAnArgumentsDtype) {
  const OperatorResult result = check("promotion_test::add_as_first", {vector3(), vector3()});
  ASSERT_THAT(rules_of(result), ElementsAre("dtype/promotion"));
  EXPECT_EQ(result.findings[0].severity, Severity::Warning);
  EXPECT_TRUE(reproduces(result.findings[0]));
}

TEST(Promotion, WarnsIfEachCombinationFitsAKindButNoKindFitsAll) {
  EXPECT_THAT(rules_of(check("promotion_test::split_mind", {vector3()})), ElementsAre("dtype/promotion"));
}

TEST(Promotion, LeavesAloneWhatIsNotPointwiseOrDeclaresItsRule) {
  EXPECT_THAT(check("promotion_test::untagged", {vector3(), vector3()}).findings, IsEmpty());
  const Claims claims{.outputs = {{.dtype = DtypeRule{DtypeRule::Kind::SameAs, {"a"}}}}};
  EXPECT_THAT(check("promotion_test::add_as_first", {vector3(), vector3()}, claims).findings, IsEmpty());
}

TEST(Promotion, AcceptsEachOfPyTorchsKinds) {
  const std::vector<std::pair<std::string, std::vector<c10::IValue>>> calls = {
      {"aten::add.Tensor", {vector3(), vector3()}},
      {"aten::mul.Scalar", {vector3(), 2.5}},
      {"aten::atan2", {vector3(), vector3()}},
      {"aten::eq.Tensor", {vector3(), vector3()}},
      {"aten::abs", {vector3()}},
      {"aten::square", {vector3()}},
      {"aten::where.self", {vector3() > 0, vector3(), vector3()}}};
  for (const auto& [op, arguments] : calls) {
    const OperatorResult result = check(op, arguments);
    EXPECT_EQ(result.checks.at("promotion").status, Status::Pass) << op;
    for (const Finding& finding : result.findings) EXPECT_NE(finding.check, "promotion") << finding.message;
  }
}

TEST(Promotion, NamesTheRuleThatFitsTheTable) {
  EXPECT_THAT(check("aten::add.Tensor", {vector3(), vector3()}).dtypes.rules,
              ElementsAre("promoted over self, other"));
  EXPECT_THAT(check("aten::sin", {vector3()}).dtypes.rules,
              ElementsAre("same as self, integers to the default float"));
  EXPECT_THAT(check("aten::abs", {vector3()}).dtypes.rules, ElementsAre("same as self, complex to real"));
  EXPECT_THAT(check("aten::max.dim", {vector3(), 0}).dtypes.rules,
              ElementsAre("same as self", "always int64"));
  EXPECT_THAT(check("aten::sum", {vector3()}).dtypes.rules,
              ElementsAre("same as self, integers to int64, unless dtype is given"));
  EXPECT_THAT(check("promotion_test::split_mind", {vector3()}).dtypes.rules, ElementsAre("no known rule"));
}

}  // namespace
}  // namespace opvet::testing
