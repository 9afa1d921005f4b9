#include "op_registry/spec/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "model/error.h"
#include "op_registry/spec/functions.h"
#include "op_registry/spec/possible_dtypes.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;

constexpr int kMaxDepth = 200;
constexpr std::int64_t kMaxWork = 2'000'000;
constexpr std::size_t kMaxSpecRank = 16;

bool is_free_size(std::string_view name) {
  return !name.empty() && name[0] >= 'A' && name[0] <= 'Z' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

std::optional<Value> constant(std::string_view name) {
  if (const auto dtype = parse_dtype(name)) return *dtype;
  if (const auto layout = parse_layout(name)) return *layout;
  if (const auto format = parse_memory_format(name)) return *format;
  if (name == "cpu") return Device{"cpu"};
  return std::nullopt;
}

/// About what it costs to copy the value.
std::int64_t weight_of(const Value& value) {
  std::int64_t weight = 1;
  if (const auto* list = value.get_if<List>()) {
    for (const Value& element : *list) weight += weight_of(element);
  }
  if (const auto* tensor = value.get_if<TensorValue>()) weight += element_count(tensor->shape) / 4;
  if (const auto* text = value.get_if<std::string>()) weight += std::ssize(*text) / 16;
  return weight;
}

TensorValue tensor_of(Dtype dtype, const List& sizes, std::int64_t most) {
  if (sizes.size() > kMaxSpecRank)
    throw DeadEnd(fmt::format("a tensor has more than {} dimensions", kMaxSpecRank));
  TensorValue tensor{.dtype = dtype};
  std::int64_t extent = 1;
  for (const Value& size : sizes) {
    tensor.shape.push_back(as_count(size));
    extent *= std::max<std::int64_t>(tensor.shape.back(), 1);
    if (extent > most) throw DeadEnd(fmt::format("a tensor has more than {} elements", most));
  }
  return tensor;
}

}  // namespace

bool is_predefined(const std::string& name) {
  return name == "operator" || constant(name) || is_free_size(name) || !dtype_group(name).empty();
}

Evaluator::Evaluator(const OperatorSpec& spec, const OperatorInfo& info, Dice* dice, OperatorRunner run)
    : spec_(spec), info_(info), call_dice_(dice), dice_(dice), run_(std::move(run)) {}

void Evaluator::assume(const std::string& name, Value value) { values_.try_emplace(name, std::move(value)); }

bool Evaluator::defines(const std::string& name) const {
  return spec_.find(name) != nullptr || info_.argument_index(name).has_value();
}

Dice& Evaluator::dice() {
  if (dice_ == nullptr) throw DeadEnd("the arguments do not determine it");
  return *dice_;
}

Value Evaluator::named(const std::string& name) {
  for (const auto& [local, value] : std::views::reverse(locals_)) {
    if (local == name) return value;
  }
  const auto [entry, is_new] = values_.try_emplace(name);
  std::optional<Value>& value = entry->second;
  if (is_new) {
    auto locals = std::exchange(locals_, {});
    Dice* dice = std::exchange(dice_, call_dice_);
    value = resolve(name);
    dice_ = dice;
    locals_ = std::move(locals);
  }
  if (!value) throw ExpressionError(fmt::format("'{}' is defined in terms of itself", name));
  return *value;
}

Value Evaluator::resolve(const std::string& name) {
  if (const Definition* definition = spec_.find(name)) return evaluate(*definition);
  if (const auto place = info_.argument_index(name)) return unspecified(info_.arguments[*place]);
  if (name == "operator") return info_.name;
  if (auto value = constant(name)) return *std::move(value);
  if (is_free_size(name)) return dice().size(0, kMaxFarElements);
  if (const auto group = dtype_group(name); !group.empty())
    return draw_dtype(dice().chooser(), dice().reach(), group);
  throw ExpressionError(fmt::format("'{}' is not defined, and is no argument of {}", name, info_.name));
}

Value Evaluator::unspecified(const Parameter& argument) {
  if (!is_flag(argument)) return argument.default_value.value_or(None{});
  if (!argument.type.list) return (dice().turn(&argument, 2) == 1) != (argument.default_value == Value(true));
  List flags(argument.type.length);
  for (Value& flag : flags) flag = dice().turn(&argument, 3) < 2;
  return flags;
}

Value Evaluator::evaluate(const Definition& definition) {
  try {
    Value value = evaluate(definition.expression);
    if (dice_ != nullptr) for_each_tensor(value, [&](TensorValue& tensor) { dice_->fill(tensor); });
    return value;
  } catch (const ExpressionError& error) {
    throw InputError(definition.where, error.what());
  } catch (const DeadEnd& end) {
    if (std::exchange(placed_, true)) throw;
    throw DeadEnd(InputError(definition.where, end.what()).what());
  }
}

Value Evaluator::evaluate(const Expression& expression) {
  if (++depth_ > kMaxDepth)
    throw ExpressionError(fmt::format("definitions nest more than {} deep", kMaxDepth));
  Value value = dispatch(expression);
  --depth_;
  work_ += weight_of(value);
  if (work_ > kMaxWork) throw DeadEnd("the expression takes too long");
  return value;
}

Value Evaluator::evaluate_with(const std::string& name, Value value, const Expression& expression) {
  locals_.emplace_back(name, std::move(value));
  Value result = evaluate(expression);
  locals_.pop_back();
  return result;
}

void Evaluator::with_element_dice(const std::function<void()>& work) {
  SeededChooser chooser(dice().chooser().below(1U << 16U));
  Dice elements = Dice::for_elements(chooser);
  Dice* outer = std::exchange(dice_, &elements);
  work();
  dice_ = outer;
}

Value Evaluator::dispatch(const Expression& expression) {
  const auto& operands = expression.operands;
  switch (expression.kind) {
    case Kind::Literal: return expression.value;
    case Kind::Name: return named(expression.text);
    case Kind::Sequence: return items(expression, 0);
    case Kind::Comprehension: return comprehension(expression);
    case Kind::Index: return index(expression);
    case Kind::Slice: return slice(expression);
    case Kind::Function: return call_function(*this, expression);
    case Kind::Binary: return binary(expression);
    case Kind::Not: return !is_true(evaluate(operands[0]));
    case Kind::Choice: return evaluate(operands[dice().turn(&expression, operands.size())]);
    case Kind::Conditional: return evaluate(operands[is_true(evaluate(operands[0])) ? 1 : 2]);
    case Kind::Range: {
      const List ends = items(expression, 0);
      return elementwise(ends[0], ends[1], [&](const Value& low, const Value& high) {
        return dice().between(&expression, low, high);
      });
    }
    case Kind::Operator:
      if (!run_) throw DeadEnd("no operator can be run here");
      return run_(*this, expression);
    default: throw ExpressionError("'*', '...' and keywords cannot stand alone");
  }
}

List Evaluator::items(const Expression& expression, std::size_t first) {
  List values;
  for (const Expression& item : expression.operands | std::views::drop(first)) {
    if (item.kind != Kind::Splice) {
      values.push_back(evaluate(item));
      continue;
    }
    const Value spliced = evaluate(item.operands[0]);
    std::ranges::copy(as_list(spliced), std::back_inserter(values));
  }
  return values;
}

Value Evaluator::index(const Expression& expression) {
  const Value base = evaluate(expression.operands[0]);
  const List indices = items(expression, 1);
  if (const auto* dtype = base.get_if<Dtype>())
    return tensor_of(*dtype, indices,
                     dice_ != nullptr && dice_->is_far() ? kMaxFarElements : kMaxSpecElements);
  const auto* list = base.get_if<List>();
  if (list == nullptr || indices.size() != 1) {
    throw ExpressionError(
        fmt::format("brackets follow a dtype, or a list with one index; not {}", describe(base)));
  }
  return (*list)[place_of(indices[0], list->size())];
}

Value Evaluator::slice(const Expression& expression) {
  const List parts = items(expression, 0);
  const List& list = as_list(parts[0]);
  const auto bound = [&](const Value& given, std::int64_t absent) {
    const std::int64_t place = given.is<None>() ? absent : as_integer(given);
    return std::clamp<std::int64_t>(place < 0 ? place + std::ssize(list) : place, 0, std::ssize(list));
  };
  const std::int64_t start = bound(parts[1], 0);
  return List(list.begin() + start, list.begin() + std::max(start, bound(parts[2], std::ssize(list))));
}

Value Evaluator::binary(const Expression& expression) {
  Value left = evaluate(expression.operands[0]);
  if (expression.text == "and" || expression.text == "or") {
    return is_true(left) == (expression.text == "or") ? left : evaluate(expression.operands[1]);
  }
  return apply_operator(expression.text, left, evaluate(expression.operands[1]));
}

Value Evaluator::comprehension(const Expression& expression) {
  List values = as_list(evaluate(expression.operands[1]));
  for (Value& value : values) value = evaluate_with(expression.text, value, expression.operands[0]);
  return values;
}

}  // namespace opvet
