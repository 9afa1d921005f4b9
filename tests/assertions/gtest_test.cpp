#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>
#include <opvet/gtest.h>

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <torch/library.h>

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

at::Tensor reads_value(const at::Tensor& x) { return x * x.sum().item(); }
constexpr int kReadingLine = __LINE__ - 1;

TORCH_LIBRARY(door, m) {
  m.def("sound(Tensor x, *, float scale=2) -> Tensor",
        [](const at::Tensor& x, double scale) { return x * scale; });
  m.def("sound.twice(Tensor x) -> Tensor", [](const at::Tensor& x) { return x + x; });
  m.def("reads(Tensor x) -> Tensor", reads_value);
  m.def("aborts(Tensor x) -> Tensor", [](const at::Tensor& /*x*/) -> at::Tensor { std::abort(); });
}

opvet::CheckOptions composite() { return {.select = {"composite"}}; }

std::vector<std::string> rules_of(const opvet::Report& report) {
  std::vector<std::string> rules;
  for (const auto& finding : report.findings) rules.push_back(finding.rule);
  return rules;
}

TEST(Check, PassesASoundOperatorUnderAllRules) {
  OPVET_EXPECT_OK("door::sound", at::randn({2, 3}));
  OPVET_ASSERT_OK(composite(), "door::sound", at::randn({2}), 0.5);
  OPVET_EXPECT_OK(composite(), "aten::cat", std::vector{at::randn({2}), at::randn({3})}, 0);
}

TEST(Check, NamesTheLineOfAFault) {
  const opvet::Report report = opvet::check(composite(), "door::reads", at::randn({2}));
  ASSERT_THAT(rules_of(report), ElementsAre("composite/item"));
  EXPECT_FALSE(report.passed);
  EXPECT_EQ(report.findings[0].line, kReadingLine);
  EXPECT_EQ(report.checks.at("forward").status, "fail");
}

TEST(Check, PrintsTheFindingsOfAFailedAssertion) {
  EXPECT_NONFATAL_FAILURE(OPVET_EXPECT_OK(reads_value, at::randn({2})),
                          "error[composite/item]: reads_value reads");
}

TEST(Check, TakesACallableWithAnyArguments) {
  struct Settings {
    int dim;
  };
  const auto function = [](at::TensorList parts, const std::optional<at::Tensor>& bias, Settings settings) {
    return (at::stack(parts) + bias.value_or(at::zeros({}))).max(settings.dim);
  };
  const std::vector parts{at::randn({2}), at::randn({2})};
  const auto report = opvet::check(function, parts, std::optional(at::randn({2})), Settings{1});
  EXPECT_TRUE(opvet::passed(report));
  EXPECT_EQ(report.checks.at("forward").runs, 8);
  OPVET_EXPECT_OK(function, parts, std::optional<at::Tensor>(), Settings{0});
}

TEST(Check, LetsACallableWriteWhatItDeclares) {
  const auto add_into = [](at::Tensor& sum, const at::Tensor& x) { sum.add_(x); };
  const at::Tensor sum = at::zeros({2});
  EXPECT_THAT(rules_of(opvet::check(composite(), add_into, sum, at::ones({2}))),
              ElementsAre("composite/write"));
  EXPECT_TRUE(opvet::passed(opvet::check({.mutates_args = {"arg0"}}, add_into, sum, at::ones({2}))));
  EXPECT_TRUE(sum.equal(at::zeros({2})));
}

TEST(Check, ComparesWithAFunctionOrAnOperator) {
  const auto against = [](opvet::ReferenceFunction reference) {
    return opvet::CheckOptions{.select = {"values/reference"}, .reference = std::move(reference)};
  };
  const at::Tensor x = at::tensor({0.5F, -1.5F});
  const auto times = opvet::reference([](const at::Tensor& x, double scale) { return x * scale; });
  const auto plus = opvet::reference([](const at::Tensor& x, double scale) { return x + scale; });
  OPVET_EXPECT_OK(against(times), "door::sound", x, 3.0);
  OPVET_EXPECT_OK(against(opvet::reference("door::sound")), "door::sound.twice", x);
  OPVET_EXPECT_OK(against(times), [](const at::Tensor& x, double scale) { return scale * x; }, x, 3.0);
  EXPECT_NONFATAL_FAILURE(OPVET_EXPECT_OK(against(plus), "door::sound", x, 3.0), "it is -4.5, not 1.5");
  EXPECT_THAT(rules_of(opvet::check(against(opvet::reference("aten::abs")), "door::sound.twice", x)),
              ElementsAre("values/reference"));
  EXPECT_THAT([&] { opvet::check(against(opvet::reference("aten::mm")), "door::sound.twice", x); },
              ThrowsMessage<std::runtime_error>(HasSubstr("does not take the arguments")));
}

TEST(Check, DoesNotPassARejectedCall) {
  const opvet::Report report = opvet::check("aten::mm", at::ones({2, 3}), at::ones({2, 3}));
  EXPECT_FALSE(report.passed);
  EXPECT_THAT(report.text, HasSubstr("cannot be multiplied"));
}

TEST(Check, ThrowsOnBadInput) {
  const at::Tensor x = at::ones({2});
  EXPECT_THAT([&] { opvet::check("door::soudn", x); },
              ThrowsMessage<std::runtime_error>(HasSubstr("did you mean 'door::sound'")));
  EXPECT_THAT([&] { opvet::check("door::sound", x, "big"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("argument 'scale'")));
  EXPECT_THAT([&] { opvet::check({.rtol = 0.1}, "door::sound", x); },
              ThrowsMessage<std::runtime_error>(HasSubstr("both rtol and atol")));
}

TEST(Check, IgnoresTheCallersGuardsAndKeepsItsRandomState) {
  const at::Tensor x = at::ones({4});
  const at::Tensor before = at::detail::getDefaultCPUGenerator().get_state();
  const at::NoGradGuard no_grad;
  EXPECT_EQ(opvet::check(composite(), "aten::dropout", x, 0.5, true).checks.at("backward").status, "pass");
  EXPECT_TRUE(at::detail::getDefaultCPUGenerator().get_state().equal(before));
}

OPVET_TEST_OPERATORS(Sound, "door::sound", composite());

class Faulty : public ::testing::TestWithParam<opvet::Operator> {};

TEST_P(Faulty, IsReportedWithoutHarmToTheTests) {
  const opvet::Report report = GetParam().check();
  EXPECT_FALSE(report.passed);
  EXPECT_THAT(rules_of(report),
              ElementsAre(GetParam().name == "door::reads" ? "composite/item" : "runtime/crash"));
}

INSTANTIATE_TEST_SUITE_P(Operators, Faulty,
                         ::testing::ValuesIn(opvet::operators("door::[ar]*", composite())));

TEST(Operators, FailWhenThePatternMatchesNothing) {
  const auto found = opvet::operators("nowhere::*");
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].check,
              ThrowsMessage<std::runtime_error>(HasSubstr("no operator matches 'nowhere::*'")));
}

}  // namespace
