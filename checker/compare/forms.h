// Comparing the dtypes, shapes and strides of real results with those that some source claims.
#pragma once

#include <string>
#include <vector>

#include "checker/run/forms.h"

namespace opvet {

struct Discrepancy {
  enum class In : std::uint8_t { Count, Dtype, Sizes, Strides };

  In in = In::Dtype;
  std::string concerns;  ///< `output 0`, for any element of a list too.
  std::string real;      ///< `float32`, `shape [2, 3]`, `3 tensors`
  std::string claimed;

  /// "returns int64 as output 0, but " followed by `source` ("its Meta kernel infers") and the claim.
  std::string sentence(std::string_view source) const;
  /// `real int64, inferred int32`
  std::string brief(std::string_view source) const;
};

/// At most one of each kind for a return value. Strides count only where they tell elements apart.
std::vector<Discrepancy> discrepancies(const ResultForms& real, const ResultForms& claimed);

}  // namespace opvet
