#include "checker/variants/retype.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/text.h"

namespace opvet {
namespace {

double away_from_zero(double value) { return std::copysign(std::ceil(std::abs(value)), value); }

bool is_unsigned(Dtype dtype) {
  return dtype == Dtype::UInt8 || dtype == Dtype::UInt16 || dtype == Dtype::UInt32 || dtype == Dtype::UInt64;
}

double real_part(const Value& number) {
  if (const auto* value = number.get_if<bool>()) return *value ? 1 : 0;
  if (const auto* value = number.get_if<std::int64_t>()) return static_cast<double>(*value);
  if (const auto* value = number.get_if<double>()) return *value;
  return number.get_if<std::complex<double>>()->real();
}

Dtype in_precision(Dtype dtype, Dtype real) {
  if (kind_of(dtype) == DtypeKind::Floating) return real;
  if (kind_of(dtype) != DtypeKind::Complex) return dtype;
  return real == Dtype::Float64 ? Dtype::Complex128 : Dtype::Complex64;
}

}  // namespace

bool is_index_name(std::string_view name) {
  return mentions(name, {"index", "indices", "idx", "offset", "mask", "cond", "length", "size", "pivot",
                         "sorter", "ptr", "repeats"});
}

void retype(TensorValue& tensor, Dtype dtype) {
  if (tensor.dtype == dtype) return;
  if (tensor.data && kind_of(dtype) == DtypeKind::Integer) {
    if (std::holds_alternative<std::vector<double>>(*tensor.data)) {
      for (double& value : std::get<std::vector<double>>(tensor.data.edit()))
        value = away_from_zero(is_unsigned(dtype) ? std::abs(value) : value);
    } else if (is_unsigned(dtype)) {
      for (std::int64_t& value : std::get<std::vector<std::int64_t>>(tensor.data.edit())) {
        value = std::abs(std::max(value, -std::numeric_limits<std::int64_t>::max()));
      }
    }
  }
  tensor = with_dtype(std::move(tensor), dtype);
}

void retype_numbers(Value& value, Dtype dtype) {
  if (auto* list = value.get_if<List>()) {
    for (Value& element : *list) retype_numbers(element, dtype);
  }
  if (!value.is_number()) return;
  const double real = real_part(value);
  switch (kind_of(dtype)) {
    case DtypeKind::Bool: value = real != 0; break;
    case DtypeKind::Floating: value = real; break;
    // Without an imaginary part it would pass for a real number.
    case DtypeKind::Complex: value = std::complex<double>(real, 0.5); break;
    default:
      // An infinity or a NaN has no integer to stand for it.
      if (!value.is<std::int64_t>() && std::abs(real) < 0x1p62)
        value = static_cast<std::int64_t>(away_from_zero(real));
  }
}

std::vector<Value> in_precision(std::vector<Value> values, Dtype real) {
  for (Value& value : values) {
    if (auto* dtype = value.get_if<Dtype>()) *dtype = in_precision(*dtype, real);
    for_each_tensor(value, [&](TensorValue& tensor) {
      if (is_inexact(tensor.dtype)) tensor = with_dtype(tensor, in_precision(tensor.dtype, real));
    });
  }
  return values;
}

}  // namespace opvet
