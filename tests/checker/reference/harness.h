// Runs the reference checks in this process, on operators, lambdas and hand-written derivatives.
#pragma once

#include <ATen/ATen.h>
#include <gmock/gmock.h>
#include <torch/autograd.h>

#include "checker/core/subject.h"
#include "checker/engine.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"

namespace opvet::reference_test {

using at::Tensor;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Unary = std::function<Tensor(const Tensor&)>;
using Stack = torch::jit::Stack;

/// Distinct values of both signs, none of them round.
inline Tensor sample(at::IntArrayRef shape, at::ScalarType dtype = at::kFloat) {
  const Tensor angles = at::arange(1, c10::multiply_integers(shape) + 1, at::kDouble).reshape(shape);
  const Tensor real = 2 * at::sin(2.3 * angles);
  return (c10::isComplexType(dtype) ? at::complex(real, at::cos(1.7 * angles)) : real).to(dtype);
}

inline Tensor leaf(const Tensor& tensor) { return tensor.detach().set_requires_grad(true); }

inline Subject op(const std::string& name, Claims claims = {}) {
  return operator_subject(get_operator(name), std::move(claims));
}

inline Subject unary(const Unary& function) {
  return callable_subject("f", {"x"}, [function](Stack& stack) { stack = {function(stack[0].toTensor())}; });
}

/// A forward pass on any number of tensors, and a backward that gets them and the incoming gradient.
struct Formulas {
  std::function<Tensor(const Tensors&)> forward;
  std::function<Tensors(const Tensors& inputs, const Tensor& grad, torch::autograd::AutogradContext&)>
      backward;
};

struct Applied : torch::autograd::Function<Applied> {
  struct Held : torch::CustomClassHolder {
    Formulas formulas;
  };

  static Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                        const Formulas* formulas) {
    const auto held = c10::make_intrusive<Held>();
    held->formulas = *formulas;
    context->saved_data["formulas"] = c10::IValue::make_capsule(held);
    context->save_for_backward(inputs.vec());
    return formulas->forward(inputs.vec());
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& grads) {
    const auto held = c10::static_intrusive_pointer_cast<Held>(context->saved_data["formulas"].toCapsule());
    Tensors gradients = held->formulas.backward(context->get_saved_variables(), grads[0], *context);
    gradients.emplace_back();
    return gradients;
  }
};

inline Subject with_formulas(const std::vector<std::string>& names, const Formulas& formulas) {
  return callable_subject("f", names, [formulas](Stack& stack) {
    Tensors inputs;
    for (const c10::IValue& argument : stack) inputs.push_back(argument.toTensor());
    stack = {Applied::apply(at::TensorList(inputs), &formulas)};
  });
}

/// A function of `x` whose backward is `backward(x, grad)`.
inline Subject with_backward(const Unary& forward,
                             const std::function<Tensor(const Tensor&, const Tensor&)>& backward) {
  return with_formulas({"x"}, {[=](const Tensors& inputs) { return forward(inputs[0]); },
                               [=](const Tensors& inputs, const Tensor& grad, auto&) {
                                 return Tensors{backward(inputs[0], grad)};
                               }});
}

inline OperatorResult vet_call(const Subject& subject, const Call& call, const std::string& rules,
                               bool variants = true) {
  return check_calls(subject, {call}, {.rules = RuleSet::parse({rules}), .variants = variants});
}

/// `arguments` has one value for each of the schema's.
inline OperatorResult vet(const Subject& subject, const Stack& arguments, const std::string& rules,
                          bool variants = true) {
  return vet_call(subject, call_from_stack(subject.info, arguments), rules, variants);
}

/// `error autograd/wrong x` for each finding.
inline std::vector<std::string> found(const OperatorResult& result) {
  std::vector<std::string> lines;
  for (const Finding& finding : result.findings) {
    lines.push_back(fmt::format("{} {}{}{}", name_of(finding.severity), name_of(finding.rule),
                                finding.concerns.empty() ? "" : " ", finding.concerns));
  }
  return lines;
}

/// The check's status, followed by the messages of any findings.
inline std::string answer(const OperatorResult& result, const std::string& check) {
  std::string text(name_of(result.checks.at(check).status));
  for (const Finding& finding : result.findings) text += "; " + finding.message;
  return text;
}

}  // namespace opvet::reference_test
