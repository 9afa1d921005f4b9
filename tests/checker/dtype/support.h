#pragma once

#include <algorithm>

#include "tests/checker/support.h"

namespace opvet::testing {

using at::Tensor;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline Tensor vector3(c10::ScalarType dtype = at::kFloat) { return at::tensor({0.5, -1.5, 2.0}).to(dtype); }
inline Tensor matrix2x3(c10::ScalarType dtype = at::kFloat) {
  return at::arange(1, 7).reshape({2, 3}).to(dtype);
}

inline Settings as_written(const std::vector<std::string>& rules) {
  Settings settings = only(rules);
  settings.variants = false;
  return settings;
}

/// Throws if the table has no such row.
inline DtypeRow row_of(const OperatorResult& result, const std::vector<std::string>& inputs) {
  const auto& rows = result.dtypes.rows;
  return rows.at(static_cast<std::size_t>(std::ranges::find(rows, inputs, &DtypeRow::inputs) - rows.begin()));
}

/// Whether the finding's call alone, without variants, gives the finding again.
inline bool reproduces(const Finding& finding, const Claims& claims = {}, const std::string& device = "cpu") {
  const Settings settings{.rules = {finding.rule}, .variants = false, .device = device};
  const OperatorResult again =
      check_calls(operator_subject(get_operator(finding.op), claims), {finding.call}, settings);
  return std::ranges::any_of(again.findings, [&](const Finding& other) {
    return other.id() == finding.id() && other.severity == finding.severity;
  });
}

}  // namespace opvet::testing
