// GoogleTest assertions for operators and callables, and a test for each operator of a library.
#pragma once

#include <gtest/gtest.h>

#include "check.h"
#include "operators.h"

/// The arguments are those of `opvet::check`: optional CheckOptions, an operator's name or a callable, then
/// its arguments. A failure prints the findings.
#define OPVET_EXPECT_OK(...) EXPECT_TRUE(::opvet::detail::assertion(#__VA_ARGS__, __VA_ARGS__))
#define OPVET_ASSERT_OK(...) ASSERT_TRUE(::opvet::detail::assertion(#__VA_ARGS__, __VA_ARGS__))

/// At namespace scope: a test named `Operators/suite.Check/<operator>` for each operator that the pattern
/// matches. Optional CheckOptions follow the pattern. Calls are generated and run in worker processes, as by
/// `opvet check`, so a crash fails one test. A test that could compare nothing is skipped, with the reason.
#define OPVET_TEST_OPERATORS(suite, ...)                                                           \
  class suite : public ::testing::TestWithParam<::opvet::Operator> {};                             \
  TEST_P(suite, Check) { ::opvet::detail::expect_operator_ok(GetParam()); }                        \
  INSTANTIATE_TEST_SUITE_P(Operators, suite, ::testing::ValuesIn(::opvet::operators(__VA_ARGS__)), \
                           [](const auto& test) { return test.param.identifier; })

namespace opvet {

/// For `EXPECT_TRUE(opvet::passed(report))`, which prints the findings if it fails.
inline ::testing::AssertionResult passed(const Report& report) {
  return ::testing::AssertionResult(report.passed) << "\n" << report.text;
}

namespace detail {

template <class First, class... Rest>
::testing::AssertionResult assertion(std::string_view text, const First& first, const Rest&... rest) {
  if constexpr (std::is_same_v<First, CheckOptions>) {
    return passed(check(first, rest...));
  } else {
    return passed(check_spelled(text, {}, first, rest...));
  }
}

inline void expect_operator_ok(const Operator& op) {
  const Report report = op.check();
  for (const Report::Finding& finding : report.findings) {
    if (finding.severity == "error") FAIL() << report.text;
  }
  if (report.opvet_failed) FAIL() << report.text;
  if (!report.passed) GTEST_SKIP() << report.text;
}

}  // namespace detail
}  // namespace opvet
