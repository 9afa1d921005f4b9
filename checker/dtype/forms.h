// Comparing the dtypes, shapes and strides of real results with those that some source claims.
#pragma once

#include <string>
#include <vector>

#include "checker/core/trial.h"
#include "checker/dtype/inference.h"

namespace opvet {

/// The forms of what was returned. It reads no values, so it makes no lazy backend execute.
ResultForms forms_of(const Outputs& outputs, const OperatorInfo& info);

/// For a row of the dtype table, one word for each return value: `float32`, `none`, or `float16/int64` for a
/// list.
std::vector<std::string> dtype_words(const ResultForms& forms);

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

/// Runs the subject on `tensors`, which are on `device`, with its device arguments pointed there too. The
/// caller holds an ExecutionScope.
Outputs invoke_on(c10::Device device, const Trial& trial, const Tensors& tensors);

/// Whether some argument can take the call to another device.
bool can_change_device(const Trial& trial);

}  // namespace opvet
