#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using Kind = DtypeRule::Kind;

TORCH_LIBRARY(declared_test, m) {
  m.def("square(Tensor x) -> Tensor", [](const Tensor& x) { return at::mm(x, x); });
}

Claims declaring(DtypeRule rule) { return {.outputs = {{.dtype = std::move(rule)}}}; }

OperatorResult check(std::string_view op, const std::vector<c10::IValue>& arguments, const DtypeRule& rule) {
  return check_op(op, arguments, only({"dtype/declared"}), declaring(rule));
}

TEST(Declared, EveryKindHoldsForItsOwnOperatorAndNoOtherKindDoes) {
  struct Example {
    std::string op;
    std::vector<c10::IValue> arguments;
    DtypeRule rule;
  };
  const std::vector<Example> examples = {
      {"aten::type_as", {vector3(), vector3()}, {Kind::SameAs, {"other"}}},
      {"aten::mul.Tensor", {vector3(), vector3()}, {Kind::Promote}},
      {"aten::div.Scalar", {vector3(), 2}, {Kind::PromoteToFloat}},
      {"aten::sum", {vector3()}, {.kind = Kind::PromoteToInt64, .overridden_by = "dtype"}},
      {"aten::abs", {vector3()}, {Kind::ToReal}},
      {"aten::fft_fft", {vector3()}, {Kind::ToComplex}},
      {"aten::argmax", {vector3()}, {.kind = Kind::Fixed, .fixed = Dtype::Int64}},
  };
  for (const Example& example : examples) {
    for (const Example& other : examples) {
      if (other.rule.kind == Kind::SameAs && &other != &example) continue;
      const Status expected = &other == &example ? Status::Pass : Status::Fail;
      EXPECT_EQ(check(example.op, example.arguments, other.rule).status(), expected)
          << example.op << " as " << other.op;
    }
  }
}

TEST(Declared, SameAsTheInputBreaksOnComplexInput) {
  const DtypeRule rule{Kind::SameAs, {"self"}};
  const OperatorResult result = check("aten::abs", {vector3()}, rule);
  ASSERT_THAT(rules_of(result), ElementsAre("dtype/declared"));
  EXPECT_EQ(result.findings[0].message,
            "aten::abs returns float32 as output 0, but its declared rule gives complex64");
  EXPECT_THAT(result.dtypes.rules, ElementsAre("same as self (declared)"));
  EXPECT_TRUE(reproduces(result.findings[0], declaring(rule)));
}

TEST(Declared, SameAsTheInputBreaksUnderAutocastUnlessThatIsTheOperatorsPolicy) {
  const DtypeRule rule{Kind::SameAs, {"x"}};
  const Finding finding = check("declared_test::square", {at::eye(2)}, rule).findings.at(0);
  EXPECT_EQ(finding.call.context.autocast, Dtype::BFloat16);
  EXPECT_TRUE(reproduces(finding, declaring(rule)));
  EXPECT_THAT(check("aten::mm", {at::eye(2), at::eye(2)}, {Kind::SameAs, {"self"}}).findings, IsEmpty());
}

TEST(Declared, AnExplicitDtypeWinsOnlyIfTheRuleSaysSo) {
  EXPECT_THAT(check("aten::sum", {vector3()}, {Kind::PromoteToInt64}).findings.at(0).combinations[0],
              HasSubstr("dtype=float64"));
}

TEST(Declared, AppliesToEachElementOfAList) {
  const Tensors list{vector3(), vector3(at::kInt)};
  EXPECT_EQ(check("aten::_foreach_sin", {list}, {Kind::PromoteToFloat}).status(), Status::Pass);
  EXPECT_EQ(check("aten::cat", {list}, {Kind::Promote}).status(), Status::Pass);
}

TEST(Declared, ComparesShapesAndLeavesDataDependentSizesOpen) {
  const auto with_shape = [](const Shape& shape) {
    const Claims claims{.outputs = {{.shape = [=](const std::vector<Value>&) { return shape; }}}};
    return check_op("aten::nonzero", {matrix2x3()}, as_written({"meta/shape"}), claims);
  };
  EXPECT_EQ(with_shape({-1, 2}).checks.at("declared").status, Status::Pass);
  EXPECT_THAT(with_shape({-1}).findings.at(0).message,
              HasSubstr("returns shape [6, 2] as output 0, but its declaration gives shape [?]"));
}

TEST(Declared, IsNotApplicableWithoutADeclaration) {
  EXPECT_EQ(check_op("aten::abs", {vector3()}, only({"dtype/declared"})).checks.at("declared").status,
            Status::NotApplicable);
}

}  // namespace
}  // namespace opvet::testing
