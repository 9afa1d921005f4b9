#include "op_registry/spec/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "op_registry/draw.h"
#include "op_registry/spec/expression.h"

namespace opvet {
namespace {

[[noreturn]] void wrong_type(std::string_view expected, const Value& value) {
  throw ExpressionError(fmt::format("expected {}, got {}", expected, describe(value)));
}

bool is_integer(const Value& value) { return value.is<std::int64_t>() || value.is<bool>(); }
bool is_real(const Value& value) { return is_integer(value) || value.is<double>(); }

std::int64_t integer_arithmetic(std::string_view symbol, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  bool overflow = false;
  if (symbol == "+") {
    overflow = __builtin_add_overflow(a, b, &result);
  } else if (symbol == "-") {
    overflow = __builtin_sub_overflow(a, b, &result);
  } else if (symbol == "*") {
    overflow = __builtin_mul_overflow(a, b, &result);
  } else if (b == -1) {
    overflow = symbol == "//" && __builtin_sub_overflow(0, a, &result);
  } else {
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    result = symbol == "//" ? (a / b) - (rounded_up ? 1 : 0) : (a % b) + (rounded_up ? b : 0);
  }
  if (overflow) throw ExpressionError(fmt::format("{} {} {} overflows", a, symbol, b));
  return result;
}

Value arithmetic(std::string_view symbol, const Value& left, const Value& right) {
  const double a = as_real(left);
  const double b = as_real(right);
  if (b == 0 && (symbol.front() == '/' || symbol == "%")) throw DeadEnd("division by zero");
  if (symbol == "/") return a / b;
  if (is_integer(left) && is_integer(right))
    return integer_arithmetic(symbol, as_integer(left), as_integer(right));
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  return symbol == "//" ? std::floor(a / b) : a - (b * std::floor(a / b));
}

std::partial_ordering order(const Value& left, const Value& right) {
  if (is_integer(left) && is_integer(right)) return as_integer(left) <=> as_integer(right);
  return as_real(left) <=> as_real(right);
}

bool equal(const Value& left, const Value& right) {
  return is_real(left) && is_real(right) ? std::is_eq(order(left, right)) : left == right;
}

bool contains(const Value& whole, const Value& part) {
  if (const auto* text = whole.get_if<std::string>()) {
    if (!part.is<std::string>()) wrong_type("a string", part);
    return text->find(std::get<std::string>(part)) != std::string::npos;
  }
  return std::ranges::any_of(as_list(whole), [&](const Value& element) { return equal(element, part); });
}

}  // namespace

std::int64_t as_integer(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return *flag ? 1 : 0;
  if (!value.is<std::int64_t>()) wrong_type("an integer", value);
  return std::get<std::int64_t>(value);
}

double as_real(const Value& value) {
  if (!is_real(value)) wrong_type("a number", value);
  return value.is<double>() ? std::get<double>(value) : static_cast<double>(as_integer(value));
}

const List& as_list(const Value& value) {
  if (!value.is<List>()) wrong_type("a list", value);
  return std::get<List>(value);
}

const TensorValue& as_tensor(const Value& value) {
  if (!value.is<TensorValue>()) wrong_type("a tensor", value);
  return std::get<TensorValue>(value);
}

std::int64_t as_count(const Value& value) {
  const std::int64_t count = as_integer(value);
  if (count < 0 || count > kMaxFarElements) {
    throw DeadEnd(fmt::format("a size of {} is outside 0..{}", count, kMaxFarElements));
  }
  return count;
}

Shape as_integers(const Value& value) {
  Shape integers;
  for (const Value& element : as_list(value)) integers.push_back(as_integer(element));
  return integers;
}

List list_of(const Shape& integers) { return {integers.begin(), integers.end()}; }

bool is_true(const Value& value) {
  if (is_real(value)) return as_real(value) != 0;
  if (const auto* list = value.get_if<List>()) return !list->empty();
  if (const auto* text = value.get_if<std::string>()) return !text->empty();
  return !value.is<None>();
}

std::size_t place_of(const Value& index, std::size_t count) {
  const std::int64_t place = as_integer(index);
  const auto size = static_cast<std::int64_t>(count);
  if (place < -size || place >= size)
    throw DeadEnd(fmt::format("index {} is outside a list of {}", place, count));
  return place < 0 ? place + size : place;
}

Value elementwise(const Value& left, const Value& right,
                  const std::function<Value(const Value&, const Value&)>& apply) {
  const auto* lefts = left.get_if<List>();
  const auto* rights = right.get_if<List>();
  if (lefts == nullptr && rights == nullptr) return apply(left, right);
  if (lefts != nullptr && rights != nullptr && lefts->size() != rights->size()) {
    throw ExpressionError(
        fmt::format("lists of {} and {} elements cannot be paired; to join them, write [*a, *b]",
                    lefts->size(), rights->size()));
  }
  List results((lefts != nullptr ? lefts : rights)->size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = apply(lefts != nullptr ? (*lefts)[i] : left, rights != nullptr ? (*rights)[i] : right);
  }
  return results;
}

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return equal(left, right);
  if (symbol == "!=") return !equal(left, right);
  if (symbol == "in") return contains(right, left);
  if (symbol == "<") return std::is_lt(order(left, right));
  if (symbol == "<=") return std::is_lteq(order(left, right));
  if (symbol == ">") return std::is_gt(order(left, right));
  if (symbol == ">=") return std::is_gteq(order(left, right));
  return elementwise(left, right, [&](const Value& a, const Value& b) { return arithmetic(symbol, a, b); });
}

}  // namespace opvet
