#include "op_registry/spec/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "model/text.h"
#include "op_registry/spec/evaluator.h"

namespace opvet {
namespace {

Value argument_or(const Invocation& call, std::size_t place, std::int64_t absent) {
  return place < call.args.size() ? call.args[place] : Value(absent);
}

std::int64_t rank_of(const Value& value) {
  return value.is<TensorValue>() ? std::ssize(as_tensor(value).shape) : as_count(value);
}

Shape counting(std::int64_t count) {
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// `count` of the numbers below `bound`, for at most one answer of the chooser.
Shape distinct_below(Chooser& chooser, std::int64_t bound, std::int64_t count) {
  if (count > bound) throw DeadEnd(fmt::format("there are not {} distinct numbers below {}", count, bound));
  Shape numbers = counting(bound);
  const std::uint64_t seed = chooser.below(1U << 10U);
  Random random(seed);
  for (std::int64_t i = 0; seed != 0 && i < count; ++i)
    std::swap(numbers[i], numbers[i + random.below(bound - i)]);
  numbers.resize(count);
  return numbers;
}

Value size(Invocation& call) {
  return elementwise(argument_or(call, 0, 0), argument_or(call, 1, kMaxFarElements),
                     [&](const Value& low, const Value& high) {
                       const std::int64_t least = as_count(std::max<std::int64_t>(as_integer(low), 0));
                       return call.evaluator.dice().size(least, as_integer(high));
                     });
}

Value shape(Invocation& call) {
  if (!call.args.empty() && call.args[0].is<TensorValue>()) return list_of(as_tensor(call.args[0]).shape);
  Dice& dice = call.evaluator.dice();
  const std::int64_t least = as_count(argument_or(call, 0, 0));
  Shape sizes(dice.rank(least, as_count(argument_or(call, 1, std::max(least, kMaxDrawnRank)))));
  // The last size is drawn first and so gets the most room: kernels vectorise along it.
  for (std::size_t i = sizes.size(); i-- > 0;)
    sizes[i] = dice.size(as_count(argument_or(call, 2, 0)), kMaxFarElements);
  return list_of(sizes);
}

Value dim(Invocation& call) {
  const std::int64_t rank = std::max<std::int64_t>(rank_of(call.args[0]), 1);
  return call.evaluator.dice().between(nullptr, -rank, rank - 1);
}

Value dims(Invocation& call) {
  Dice& dice = call.evaluator.dice();
  const std::int64_t rank = std::max<std::int64_t>(rank_of(call.args[0]), 1);
  const std::int64_t count =
      call.args.size() > 1 ? as_count(call.args[1]) : draw_between(dice.chooser(), 1, rank);
  Shape chosen = distinct_below(dice.chooser(), rank, count);
  for (std::int64_t& place : chosen) place -= one_in(dice.chooser(), 3) ? rank : 0;
  return list_of(chosen);
}

Value distinct(Invocation& call) {
  const std::int64_t bound = as_count(call.args[0]);
  return list_of(
      distinct_below(call.evaluator.dice().chooser(), bound, as_count(argument_or(call, 1, bound))));
}

Value partition(Invocation& call) {
  const std::int64_t total = as_count(call.args[0]);
  Shape ends(as_count(call.args[1]));
  if (ends.empty() && total > 0) throw DeadEnd(fmt::format("{} cannot be split into no parts", total));
  Random random(call.evaluator.dice().chooser().below(1U << 10U));
  for (std::int64_t& end : ends) end = static_cast<std::int64_t>(random.below(total + 1));
  if (!ends.empty()) ends.back() = total;
  std::ranges::sort(ends);
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
  return list_of(ends);
}

Value mostly(Invocation& call) {
  Dice& dice = call.evaluator.dice();
  const std::size_t others = call.deferred.size() - 1;
  const std::size_t answer = dice.reach() == Reach::Small ? 0 : dice.chooser().below(2 * others);
  return call.evaluator.evaluate(call.deferred[answer < others ? 0 : answer - others + 1]);
}

Value repeat(Invocation& call) {
  List values(as_count(call.args[0]));
  for (Value& value : values) value = call.evaluator.evaluate(call.deferred[0]);
  return values;
}

Value fold(const Value& list, std::string_view symbol, std::int64_t start) {
  Value result = start;
  for (const Value& element : as_list(list)) result = apply_operator(symbol, result, as_integer(element));
  return result;
}

Value cumsum(Invocation& call) {
  List sums = list_of(as_integers(call.args[0]));
  for (std::size_t i = 1; i < sums.size(); ++i) sums[i] = apply_operator("+", sums[i - 1], sums[i]);
  return sums;
}

/// The least or greatest of one list, or of several values element by element.
Value extreme(const List& args, std::string_view better) {
  const List& values = args.size() == 1 ? as_list(args[0]) : args;
  if (values.empty()) throw DeadEnd("an empty list has no least or greatest element");
  Value best = values[0];
  for (const Value& value : values) {
    best = elementwise(best, value, [&](const Value& a, const Value& b) {
      return is_true(apply_operator(better, b, a)) ? b : a;
    });
  }
  return best;
}

Value truncated(Invocation& call) {
  return elementwise(call.args[0], None{}, [](const Value& number, const Value&) -> Value {
    if (!number.is<double>()) return as_integer(number);
    if (std::abs(as_real(number)) < 0x1p62) return static_cast<std::int64_t>(as_real(number));
    throw DeadEnd(fmt::format("{} is no integer", describe(number)));
  });
}

Value flatten(Invocation& call) {
  List flat;
  for (const Value& part : as_list(call.args[0])) std::ranges::copy(as_list(part), std::back_inserter(flat));
  return flat;
}

Value replace(Invocation& call) {
  List list = as_list(call.args[0]);
  // A 0-dim tensor takes the dims 0 and -1, and has no size to replace.
  if (!list.empty()) list[place_of(call.args[1], list.size())] = call.args[2];
  return list;
}

Value reversed(Invocation& call) {
  const List& list = as_list(call.args[0]);
  return List(list.rbegin(), list.rend());
}

constexpr auto kFunctions = std::to_array<Function>({
    {"size", 0, 2, size},
    {"shape", 0, 3, shape},
    {"dim", 1, 1, dim},
    {"dims", 1, 2, dims},
    {"distinct", 1, 2, distinct},
    {"partition", 2, 2, partition},
    {"mostly", 2, Function::kMany, mostly, 0},
    {"repeat", 2, 2, repeat, 1},
    {"range", 1, 1, [](Invocation& call) -> Value { return list_of(counting(as_count(call.args[0]))); }},
    {"len", 1, 1, [](Invocation& call) -> Value { return std::ssize(as_list(call.args[0])); }},
    {"sum", 1, 1, [](Invocation& call) { return fold(call.args[0], "+", 0); }},
    {"prod", 1, 1, [](Invocation& call) { return fold(call.args[0], "*", 1); }},
    {"cumsum", 1, 1, cumsum},
    {"min", 1, Function::kMany, [](Invocation& call) { return extreme(call.args, "<"); }},
    {"max", 1, Function::kMany, [](Invocation& call) { return extreme(call.args, ">"); }},
    {"int", 1, 1, truncated},
    {"flatten", 1, 1, flatten},
    {"replace", 3, 3, replace},
    {"reversed", 1, 1, reversed},
});

const Function& function_of(const Expression& call) {
  const std::array<std::span<const Function>, 2> tables = {kFunctions, tensor_functions()};
  for (const auto table : tables) {
    const auto found = std::ranges::find(table, call.text, &Function::name);
    if (found == table.end()) continue;
    const std::size_t count = call.operands.size();
    if (count >= found->least && count <= found->most) return *found;
    const std::string most = found->least == found->most ? "" : fmt::format(" to {}", found->most);
    throw ExpressionError(fmt::format("{} takes {}{} arguments, counting the one before a dot, not {}",
                                      call.text, found->least, most, count));
  }
  std::vector<std::string> names;
  for (const auto table : tables) {
    for (const Function& function : table) names.emplace_back(function.name);
  }
  throw ExpressionError(fmt::format("unknown function '{}'{}", call.text, did_you_mean(call.text, names)));
}

}  // namespace

void check_functions(const Expression& expression) {
  if (expression.kind == Expression::Kind::Function) function_of(expression);
  for (const Expression& operand : expression.operands) check_functions(operand);
}

Value call_function(Evaluator& evaluator, const Expression& call) {
  const Function& function = function_of(call);
  const std::span<const Expression> operands = call.operands;
  const std::size_t evaluated = std::min(function.evaluated, operands.size());
  Invocation invocation{.evaluator = evaluator, .deferred = operands.subspan(evaluated)};
  for (const Expression& operand : operands.first(evaluated))
    invocation.args.push_back(evaluator.evaluate(operand));
  return function.apply(invocation);
}

}  // namespace opvet
