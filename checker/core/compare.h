// Comparing results as torch.testing does: its tolerances for the dtype, NaN equal to NaN.
#pragma once

#include <optional>
#include <string>

#include "checker/core/trial.h"

namespace opvet {

bool is_inexact(const at::Tensor& tensor);

/// The spacing of the tensor's dtype at 1; 0 for integers.
double epsilon_of(const at::Tensor& tensor);

/// That of the least precise among the call's inputs and, if it is accepted, outputs.
double epsilon_of(const Trial& trial);

Tolerance default_tolerance(c10::ScalarType dtype);

/// How `actual` differs in presence, dtype or shape, or nothing.
std::optional<std::string> form_difference(const at::Tensor& actual, const at::Tensor& expected);

/// How `actual` differs in presence, dtype, shape or values ("has dtype int32, not int64"), or nothing.
/// The tensors are plain, and may be of any layout or device.
std::optional<std::string> difference(const at::Tensor& actual, const at::Tensor& expected,
                                      std::optional<Tolerance> tolerance = {});

/// The same through the subject's own comparison or tolerance, if it has one.
std::optional<std::string> difference(const Subject& subject, const at::Tensor& actual,
                                      const at::Tensor& expected);

struct Mismatch {
  std::string concerns;  ///< `output 0`
  std::string text;      ///< `output 0 has dtype int32, not int64`
};

/// Every difference between two executions, within what the spec says is defined of each output.
std::vector<Mismatch> mismatches(const Subject& subject, const std::vector<Slot>& slots,
                                 const Outputs& actual, const Outputs& expected);

/// `tensors` from `tensors[1]`. A finding concerns the whole list, so that its id doesn't depend on the call.
std::string without_element(std::string name);

}  // namespace opvet
