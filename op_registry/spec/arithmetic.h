// Operations on the values of spec expressions. A wrong type or an overflow throws ExpressionError.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "model/value.h"

namespace opvet {

/// What was drawn leads to no call: a range is empty, say, or a divisor is 0. Another draw may do better.
class DeadEnd : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No list or tensor of an expression holds more elements.
inline constexpr std::int64_t kMaxSpecElements = 1 << 15;

std::int64_t as_integer(const Value& value);
double as_real(const Value& value);
const List& as_list(const Value& value);
const TensorValue& as_tensor(const Value& value);
/// A number of elements: a dead end if it is negative or beyond the limit.
std::int64_t as_count(const Value& value);
Shape as_integers(const Value& value);
List list_of(const Shape& integers);
/// As in Python: None, 0, False and empty lists and strings are false.
bool is_true(const Value& value);

/// The place that an index names among `count`; negative ones count from the end.
std::size_t place_of(const Value& index, std::size_t count);

/// Applies `apply` to two numbers; to lists element by element, with a lone number paired with each.
Value elementwise(const Value& left, const Value& right,
                  const std::function<Value(const Value&, const Value&)>& apply);

/// An arithmetic operator, a comparison or `in`. `//` and `%` round down, as Python's do.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);

}  // namespace opvet
