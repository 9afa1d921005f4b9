// Results without their values.
#pragma once

#include <c10/core/ScalarType.h>

#include <optional>
#include <string>
#include <vector>

#include "checker/run/outputs.h"

namespace opvet {

inline constexpr std::int64_t kDependsOnData = -1;

struct TensorForm {
  c10::ScalarType dtype = c10::ScalarType::Undefined;  ///< Undefined stands for None.
  std::optional<Shape> sizes;    ///< A size may be kDependsOnData. Absent for a nested tensor.
  std::optional<Shape> strides;  ///< Absent if the layout has none, or if they depend on the data.

  bool is_none() const { return dtype == c10::ScalarType::Undefined; }
  /// `float32` or `none`
  std::string dtype_word() const;
  bool operator==(const TensorForm&) const = default;
};

/// One entry for each return value: a tensor's form alone, or those of a list's elements. It is empty for
/// None and for anything that isn't a tensor.
using ResultForms = std::vector<std::vector<TensorForm>>;

/// The forms of what was returned. It reads no values, so it makes no lazy backend execute.
ResultForms forms_of(const Outputs& outputs, const OperatorInfo& info);

/// For a row of the dtype table, one word for each return value: `float32`, `none`, or `float16/int64` for a
/// list.
std::vector<std::string> dtype_words(const ResultForms& forms);

}  // namespace opvet
