// Comparing results as torch.testing does: its tolerances for the dtype, NaN equal to NaN.
#pragma once

#include <optional>
#include <string>

#include "checker/run/trial.h"

namespace opvet {

bool is_inexact(const at::Tensor& tensor);

/// The spacing of the tensor's dtype at 1; 0 for integers.
double epsilon_of(const at::Tensor& tensor);

/// That of the least precise among the call's inputs, its autocast dtype and, if it is accepted, its outputs.
double epsilon_of(const Trial& trial);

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
  std::string concerns;               ///< `output 0`
  std::string text;                   ///< `output 0 has dtype int32, not int64`
  std::optional<std::size_t> tensor;  ///< Its place among the tensors, if it is about one.
  std::string doubt;                  ///< Why a sound operator might show it too.
  bool is_not_finite = false;         ///< What is wrong is a NaN or an infinity.
  ErrorMap error_map;
};

/// Every difference between two executions, within what the spec says is defined of each output. A missing
/// derivative counts as zeros. The derivatives of what already differs say nothing new, and are left out.
std::vector<Mismatch> mismatches(const Trial& trial, const Outputs& actual, const Outputs& expected);

/// Whether the results hold nothing that two executions could differ in: they are all None, empty or NaN.
bool holds_no_values(const Outputs& outputs);

/// Whether no result is NaN or infinite.
bool is_finite(const Outputs& outputs);

}  // namespace opvet
