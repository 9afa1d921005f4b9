// A program against the C++ API of the first release, commit f49d078. It must keep working as it is.
#include <opvet/gtest.h>
#include <opvet/rapidcheck.h>

#include <ATen/ATen.h>
#include <torch/library.h>

namespace {

TORCH_LIBRARY(shop, m) {
  m.def("scale(Tensor x, float by=2.0) -> Tensor", [](const at::Tensor& x, double by) { return x * by; });
  m.def("shift(Tensor x) -> Tensor", [](const at::Tensor& x) { return x + x.sum().item(); });
}

opvet::CheckOptions options() {
  return {.select = {"composite", "schema"},
          .ignore = {"composite/branch"},
          .specs = {},
          .seed = 1,
          .variants = false,
          .device = "cpu",
          .rtol = 1e-4,
          .atol = 1e-5,
          .mutates_args = {}};
}

TEST(FirstRelease, AssertionsPassOnSoundCode) {
  const at::Tensor x = at::tensor({0.5F, -1.5F, 2.0F});
  OPVET_EXPECT_OK("shop::scale", x, 3.0);
  OPVET_ASSERT_OK(options(), [](const at::Tensor& y, int n) { return y.sin() * n; }, x, 2);
  OPVET_EXPECT_OK(opvet::CheckOptions{.mutates_args = {"arg0"}}, [](const at::Tensor& y) { y.mul_(2); }, x);
  EXPECT_TRUE(opvet::passed(opvet::check_boxed("shop::scale", {x}, options())));
  const opvet::BoxedFunction negate = [](std::vector<c10::IValue>& stack) { stack = {-stack[0].toTensor()}; };
  EXPECT_TRUE(opvet::check_boxed("negate", negate, {x}, options()).passed);
}

TEST(FirstRelease, AReportDescribesTheFault) {
  const opvet::Report report = opvet::check(options(), "shop::shift", at::ones({2}));
  EXPECT_FALSE(report.passed);
  const opvet::Report::Finding& finding = report.findings.at(0);
  EXPECT_EQ(finding.rule, "composite/item");
  EXPECT_EQ(finding.severity, "error");
  EXPECT_TRUE(finding.file.ends_with("first_release_test.cpp"));
  EXPECT_GT(finding.line, 0);
  EXPECT_TRUE(finding.call.starts_with(R"({"op":"shop::shift")"));
  EXPECT_NE(report.text.find(finding.message), std::string::npos);
  const opvet::Report::Outcome& outcome = report.checks.at("forward");
  EXPECT_EQ(outcome.status, "fail");
  EXPECT_GT(outcome.runs, 0);
}

TEST(FirstRelease, GeneratedCallsRunAndAreChecked) {
  const opvet::Sample sample =
      opvet::calls_of("aten::sin", options())(rc::Random(), rc::kNominalSize).value();
  EXPECT_EQ(sample.run().at(0).toTensor().sizes(), sample.arguments().at(0).toTensor().sizes());
  EXPECT_TRUE(sample.check(options()).passed);
  EXPECT_TRUE(sample.to_line().starts_with(R"({"op":"aten::sin")"));
}

OPVET_TEST_OPERATORS(FirstReleaseShop, "shop::scale", {.select = {"composite"}});

}  // namespace
