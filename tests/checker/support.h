// Running checks in the test's own process, on operators, lambdas and hand-written derivatives.
#pragma once

#include <ATen/ATen.h>
#include <gmock/gmock.h>
#include <torch/autograd.h>

#include <functional>
#include <string>
#include <vector>

#include "checker/engine.h"
#include "checker/run/subject.h"
#include "checker/run/transformed.h"
#include "op_registry/registry.h"

namespace opvet::testing {

using at::Tensor;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using torch::jit::Stack;

// Tensors.

Tensor vector3(c10::ScalarType dtype = at::kFloat);
Tensor matrix2x3(c10::ScalarType dtype = at::kFloat);
/// Distinct values of both signs, none of them round.
Tensor sample(at::IntArrayRef shape, c10::ScalarType dtype = at::kFloat);
Tensor leaf(const Tensor& tensor);

// Subjects. A callable is named `f`.

using Unary = std::function<Tensor(const Tensor&)>;

/// A forward pass on any number of tensors, and a backward that gets them and the incoming gradient.
struct Formulas {
  std::function<Tensor(const Tensors&)> forward;
  std::function<Tensors(const Tensors& inputs, const Tensor& grad, torch::autograd::AutogradContext&)>
      backward;
};

Subject op(std::string_view name, Claims claims = {});
/// The operator with what this entry of a user's spec claims of it. The entry's name is filled in.
Subject op_with_spec(std::string_view name, const std::string& entry);
/// A callable over `x`.
Subject unary(const Unary& function);
/// A callable over `count` tensors named `a`, `b`...
Subject function_subject(const TensorFunction& function, std::size_t count);
Subject with_formulas(const std::vector<std::string>& names, const Formulas& formulas);
/// A function of `x` whose backward is `backward(x, grad)`.
Subject with_backward(const Unary& forward,
                      const std::function<Tensor(const Tensor&, const Tensor&)>& backward);

// Checking. `arguments` are the leading ones, and defaults fill in the rest.

/// Settings with just these rules or groups.
Settings only(const std::vector<std::string>& rules);
/// The same without variants.
Settings as_written(const std::vector<std::string>& rules);

Call call_of(const Subject& subject, Stack arguments, Origin origin = Origin::Given);

/// `rules` is one rule or group.
OperatorResult vet_call(const Subject& subject, const Call& call, const std::string& rules,
                        bool variants = true);
OperatorResult vet(const Subject& subject, const Stack& arguments, const std::string& rules,
                   bool variants = true);
OperatorResult vet_guess(const Subject& subject, const Stack& arguments, const std::string& rules);
OperatorResult check_op(std::string_view name, const Stack& arguments, const Settings& settings,
                        const Claims& claims = {});
OperatorResult check_function(const TensorFunction& function, const Tensors& tensors,
                              const Settings& settings);

/// Whether the finding's call alone, without variants, gives the finding again, at the same severity.
bool reproduces(const Finding& finding, const Claims& claims = {}, const std::string& device = "cpu");

// Reading a result.

/// The rule of each finding.
std::vector<std::string> rules_of(const OperatorResult& result);
/// `error autograd/wrong x` for each finding.
std::vector<std::string> found(const OperatorResult& result);
/// The check's status, followed by the messages of any findings.
std::string answer(const OperatorResult& result, const std::string& check);
/// Throws if the table has no such row.
DtypeRow row_of(const OperatorResult& result, const std::vector<std::string>& inputs);

}  // namespace opvet::testing

namespace opvet {

/// These make a failed assertion readable.
void PrintTo(const Finding& finding, std::ostream* out);
void PrintTo(const Outcome& outcome, std::ostream* out);

}  // namespace opvet
