#include <ATen/ops/randn.h>
#include <opvet/gtest.h>

TEST(Damp, IsSound) { OPVET_EXPECT_OK("mylib::damp", at::randn({2, 3}), 0.25); }

TEST(Normalize, MustNotReadValues) {
  const auto normalize = [](const at::Tensor& x) { return x.div(x.norm().item()); };
  const opvet::Report report = opvet::check({.select = {"composite"}}, normalize, at::randn({3}));
  ASSERT_FALSE(report.passed);
  EXPECT_EQ(report.findings.at(0).rule, "composite/item");
}

OPVET_TEST_OPERATORS(MyLib, "mylib::*");
