#include "tests/checker/support.h"

#include <fmt/format.h>

#include <algorithm>

#include "op_registry/spec/spec_set.h"
#include "op_registry/tensors/convert.h"

namespace opvet {

void PrintTo(const Finding& finding, std::ostream* out) {
  *out << fmt::format("{}[{}]: {} (on {}, caused by {})", name_of(finding.severity), name_of(finding.rule),
                      finding.message, finding.call_text, finding.cause);
}

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << fmt::format("{} after {} runs: {}", name_of(outcome.status), outcome.runs, outcome.reason);
}

}  // namespace opvet

namespace opvet::testing {
namespace {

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

Subject over_tensors(const std::vector<std::string>& names, const TensorFunction& function) {
  return callable_subject("f", names, [function](Stack& stack) {
    Tensors inputs;
    for (const c10::IValue& value : stack) inputs.push_back(value.toTensor());
    const Tensors outputs = function(inputs);
    stack.assign(outputs.begin(), outputs.end());
  });
}

}  // namespace

Tensor vector3(c10::ScalarType dtype) { return at::tensor({0.5, -1.5, 2.0}).to(dtype); }

Tensor matrix2x3(c10::ScalarType dtype) { return at::arange(1, 7).reshape({2, 3}).to(dtype); }

Tensor sample(at::IntArrayRef shape, c10::ScalarType dtype) {
  const Tensor angles = at::arange(1, c10::multiply_integers(shape) + 1, at::kDouble).reshape(shape);
  const Tensor real = 2 * at::sin(2.3 * angles);
  return (c10::isComplexType(dtype) ? at::complex(real, at::cos(1.7 * angles)) : real).to(dtype);
}

Tensor leaf(const Tensor& tensor) { return tensor.detach().set_requires_grad(true); }

Subject op(std::string_view name, Claims claims) {
  return operator_subject(get_operator(name), std::move(claims));
}

Subject op_with_spec(std::string_view name, const std::string& entry) {
  const std::string text = fmt::format("[[operator]]\nname = '{}'\n{}", name, entry);
  return op(name, SpecSet::from_text(text, "a.toml").claims_for(get_operator(name)));
}

Subject unary(const Unary& function) {
  return over_tensors({"x"}, [function](const Tensors& inputs) { return Tensors{function(inputs[0])}; });
}

Subject function_subject(const TensorFunction& function, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.emplace_back(1, static_cast<char>('a' + i));
  return over_tensors(names, function);
}

Subject with_formulas(const std::vector<std::string>& names, const Formulas& formulas) {
  return over_tensors(names, [formulas](const Tensors& inputs) {
    return Tensors{Applied::apply(at::TensorList(inputs), &formulas)};
  });
}

Subject with_backward(const Unary& forward,
                      const std::function<Tensor(const Tensor&, const Tensor&)>& backward) {
  return with_formulas({"x"}, {[=](const Tensors& inputs) { return forward(inputs[0]); },
                               [=](const Tensors& inputs, const Tensor& grad, auto&) {
                                 return Tensors{backward(inputs[0], grad)};
                               }});
}

Settings only(const std::vector<std::string>& rules) { return {.rules = RuleSet::parse(rules)}; }

Settings as_written(const std::vector<std::string>& rules) {
  return {.rules = RuleSet::parse(rules), .variants = false};
}

Call call_of(const Subject& subject, Stack arguments, Origin origin) {
  for (std::size_t i = arguments.size(); i < subject.info.arguments.size(); ++i) {
    const Parameter& left_out = subject.info.arguments[i];
    arguments.push_back(to_ivalue(left_out.default_value.value_or(None{}), left_out.type));
  }
  Call call = call_from_stack(subject.info, arguments);
  call.origin = origin;
  return call;
}

OperatorResult vet_call(const Subject& subject, const Call& call, const std::string& rules, bool variants) {
  return check_calls(subject, {call}, variants ? only({rules}) : as_written({rules}));
}

OperatorResult vet(const Subject& subject, const Stack& arguments, const std::string& rules, bool variants) {
  return vet_call(subject, call_of(subject, arguments), rules, variants);
}

OperatorResult vet_guess(const Subject& subject, const Stack& arguments, const std::string& rules) {
  return vet_call(subject, call_of(subject, arguments, Origin::Guessed), rules);
}

OperatorResult check_op(std::string_view name, const Stack& arguments, const Settings& settings,
                        const Claims& claims) {
  const Subject subject = op(name, claims);
  return check_calls(subject, {call_of(subject, arguments)}, settings);
}

OperatorResult check_function(const TensorFunction& function, const Tensors& tensors,
                              const Settings& settings) {
  const Subject subject = function_subject(function, tensors.size());
  return check_calls(subject, {call_of(subject, Stack(tensors.begin(), tensors.end()))}, settings);
}

bool reproduces(const Finding& finding, const Claims& claims, const std::string& device) {
  const Settings settings{.rules = {finding.rule}, .variants = false, .device = device};
  const OperatorResult again = check_calls(op(finding.op, claims), {finding.call}, settings);
  return std::ranges::any_of(again.findings, [&](const Finding& other) {
    return other.id() == finding.id() && other.severity == finding.severity && !other.flaky;
  });
}

std::vector<std::string> rules_of(const OperatorResult& result) {
  std::vector<std::string> rules;
  for (const Finding& finding : result.findings) rules.emplace_back(name_of(finding.rule));
  return rules;
}

std::vector<std::string> found(const OperatorResult& result) {
  std::vector<std::string> lines;
  for (const Finding& finding : result.findings) {
    lines.push_back(fmt::format("{} {}{}{}{}", name_of(finding.severity), name_of(finding.rule),
                                finding.concerns.empty() ? "" : " ", finding.concerns,
                                finding.flaky ? " (flaky)" : ""));
  }
  return lines;
}

std::string answer(const OperatorResult& result, const std::string& check) {
  std::string text(name_of(result.checks.at(check).status));
  for (const Finding& finding : result.findings) text += "; " + finding.message;
  return text;
}

DtypeRow row_of(const OperatorResult& result, const std::vector<std::string>& inputs) {
  const auto& rows = result.dtypes.rows;
  return rows.at(static_cast<std::size_t>(std::ranges::find(rows, inputs, &DtypeRow::inputs) - rows.begin()));
}

}  // namespace opvet::testing
