// What is known of an operator's results without running its real kernel, and the seam through which the
// Python door adds what only FakeTensorMode can tell.
#pragma once

#include <ATen/core/stack.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <vector>

#include "checker/core/subject.h"

namespace opvet {

/// A tensor without its values.
struct TensorForm {
  c10::ScalarType dtype = c10::ScalarType::Undefined;  ///< Undefined stands for None.
  std::optional<Shape> sizes;    ///< A negative size depends on the data. Absent for a nested tensor.
  std::optional<Shape> strides;  ///< Absent if the layout has none, or if they depend on the data.

  bool operator==(const TensorForm&) const = default;
};

/// One entry for each return value: a tensor's form alone, or those of a list's elements. It is empty for
/// None and for anything that isn't a tensor.
using ResultForms = std::vector<std::vector<TensorForm>>;

/// Runs the subject under FakeTensorMode, with a ShapeEnv, on fakes of `arguments`: real CPU values, one for
/// each of the schema's. It throws if that raises; `what()` then starts with the Python exception's class
/// name, as pybind11's `error_already_set` does.
using FakeRunner = ResultForms (*)(const Subject& subject, const torch::jit::Stack& arguments);

/// The runner is asked when the Meta key gives no answer, and to confirm a wrong one: fake tensors know their
/// device, and Meta tensors don't. Null removes it.
void set_fake_runner(FakeRunner runner);

}  // namespace opvet
