// Running checks in the test's own process.
#pragma once

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "checker/core/subject.h"
#include "checker/engine.h"
#include "model/calls_file.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"

namespace opvet::testing {

/// Settings with just these rules or groups.
inline Settings only(const std::vector<std::string>& rules) { return {.rules = RuleSet::parse(rules)}; }

/// Checks one line of a calls file.
inline OperatorResult check_line(std::string_view line, const Settings& settings, const Claims& claims = {}) {
  const Call call = parse_calls(line, "test").at(0).call;
  return check_calls(operator_subject(get_operator(call.op), claims), {call}, settings);
}

/// Checks an operator on its leading arguments; defaults fill in the rest.
inline OperatorResult check_op(std::string_view op, const std::vector<c10::IValue>& arguments,
                               const Settings& settings, const Claims& claims = {}) {
  const OperatorInfo& info = get_operator(op);
  std::vector<c10::IValue> all = arguments;
  for (std::size_t i = all.size(); i < info.arguments.size(); ++i) {
    all.push_back(to_ivalue(info.arguments[i].default_value.value_or(None{}), info.arguments[i].type));
  }
  return check_calls(operator_subject(info, claims), {call_from_stack(info, all)}, settings);
}

using TensorFunction = std::function<Tensors(const Tensors&)>;

/// A callable named `f` over `count` tensors named `a`, `b`...
inline Subject function_subject(const TensorFunction& function, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.emplace_back(1, static_cast<char>('a' + i));
  return callable_subject("f", names, [function](torch::jit::Stack& stack) {
    Tensors inputs;
    for (const c10::IValue& value : stack) inputs.push_back(value.toTensor());
    const Tensors outputs = function(inputs);
    stack.assign(outputs.begin(), outputs.end());
  });
}

inline OperatorResult check_subject(const Subject& subject, const Tensors& tensors,
                                    const Settings& settings) {
  const std::vector<c10::IValue> arguments(tensors.begin(), tensors.end());
  return check_calls(subject, {call_from_stack(subject.info, arguments)}, settings);
}

inline OperatorResult check_function(const TensorFunction& function, const Tensors& tensors,
                                     const Settings& settings) {
  return check_subject(function_subject(function, tensors.size()), tensors, settings);
}

/// The rule of each finding.
inline std::vector<std::string> rules_of(const OperatorResult& result) {
  std::vector<std::string> rules;
  for (const Finding& finding : result.findings) rules.emplace_back(name_of(finding.rule));
  return rules;
}

}  // namespace opvet::testing
