#include "op_registry/spec/draw_call.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.h"
#include "op_registry/binding.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;

/// The call that `aten::add.Tensor(self, alpha=2, ...)` stands for.
Call inner_call(Evaluator& evaluator, const Expression& expression, const OperatorInfo& callee) {
  Call call{.op = callee.name, .origin = Origin::Spec};
  const auto filled = [&](const Expression& operand) {
    Value value = evaluator.evaluate(operand);
    for_each_tensor(value, [&](TensorValue& tensor) { evaluator.dice().fill(tensor); });
    return value;
  };
  for (const Expression& operand : expression.operands) {
    if (operand.kind == Kind::Keyword) {
      call.kwargs.emplace_back(operand.text, filled(operand.operands[0]));
    } else if (operand.kind != Kind::Ellipsis) {
      call.args.push_back(filled(operand));
    }
  }
  if (std::ranges::count(expression.operands, Kind::Ellipsis, &Expression::kind) == 0) return call;
  for (std::size_t i = call.args.size(); i < callee.arguments.size(); ++i) {
    const std::string& name = callee.arguments[i].name;
    const bool given =
        std::ranges::any_of(call.kwargs, [&](const auto& kwarg) { return kwarg.first == name; });
    if (!given && evaluator.defines(name)) call.kwargs.emplace_back(name, evaluator.named(name));
  }
  return call;
}

Value run_operator(Evaluator& evaluator, const Expression& expression, Executor* executor) {
  const OperatorInfo* callee = find_operator(canonical_operator_name(expression.text));
  if (callee == nullptr) throw ExpressionError(fmt::format("there is no operator {}", expression.text));
  Call call = inner_call(evaluator, expression, *callee);
  try {
    call = make_call(*callee, bind_call(*callee, call), Origin::Spec);
  } catch (const InputError& error) {
    throw ExpressionError(error.what());
  }
  if (executor == nullptr) throw DeadEnd("no operator can be run here");
  Probe probe = executor->probe(call, ProbeDepth::Data);
  if (!probe.accepted()) throw DeadEnd(fmt::format("{} rejects its call: {}", callee->name, probe.error));
  Value outputs = probe.outputs.size() == 1 ? std::move(probe.outputs[0]) : Value(std::move(probe.outputs));
  for_each_tensor(outputs, [&](TensorValue& tensor) {
    as_count(element_count(tensor.shape));
    tensor.storage.clear();
    tensor.requires_grad = false;
  });
  return outputs;
}

/// Lays out the tensors whose strides the spec leaves open.
void arrange_tensors(Value& value, Dice& dice, bool any_strides) {
  for_each_tensor(value, [&](TensorValue& tensor) {
    if (!tensor.strides && any_strides) {
      draw_arrangement(dice.chooser(), dice.reach(), tensor);
      if (dice.edges() && one_in(dice.chooser(), 4)) arrange(tensor, Arrangement::Transposed);
    } else if (tensor.strides == contiguous_strides(tensor.shape)) {
      tensor.strides.reset();
    }
  });
}

/// The line of the argument that an error of binding names, or else of the entry.
FileLine place_of_error(const OperatorSpec& spec, const OperatorInfo& info, std::string_view error) {
  for (const Parameter& argument : info.arguments) {
    const Definition* definition = spec.find(argument.name);
    if (definition != nullptr && error.find(fmt::format("'{}'", argument.name)) != std::string_view::npos) {
      return definition->where;
    }
  }
  return spec.where;
}

}  // namespace

std::vector<Value> draw_arguments(const OperatorSpec& spec, const OperatorInfo& info, Dice& dice,
                                  Executor* executor) {
  Evaluator evaluator(spec, info, &dice, [executor](Evaluator& scope, const Expression& call) {
    return run_operator(scope, call, executor);
  });
  for (const Definition& requirement : spec.requirements) {
    if (!is_true(evaluator.evaluate(requirement))) {
      throw DeadEnd(InputError(requirement.where, "the requirement does not hold").what());
    }
  }
  Call call{.op = info.name};
  for (const Parameter& argument : info.arguments)
    call.kwargs.emplace_back(argument.name, evaluator.named(argument.name));
  for (auto& [name, value] : call.kwargs) arrange_tensors(value, dice, !info.needs_contiguous());
  try {
    return bind_call(info, call);
  } catch (const InputError& error) {
    throw InputError(place_of_error(spec, info, error.what()), error.what());
  }
}

}  // namespace opvet
