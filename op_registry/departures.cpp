#include "op_registry/departures.h"

#include <algorithm>
#include <cmath>

#include "op_registry/binding.h"

namespace opvet {
namespace {

bool is_rare(Dtype dtype) {
  if (kind_of(dtype) == DtypeKind::Integer) return dtype != Dtype::Int32 && dtype != Dtype::Int64;
  return dtype == Dtype::Complex32 || kind_of(dtype) == DtypeKind::Packed ||
         (is_inexact(dtype) && size_of(dtype) == 1);
}

Invented of_dtypes(Dtype from, Dtype to) {
  if (from == to) return Invented::Nothing;
  return (kind_of(from) == kind_of(to) ? Invented::Dtype : Invented::DtypeKind) |
         (is_rare(to) ? Invented::RareDtype : Invented::Nothing);
}

bool is_extreme(double number) { return !std::isfinite(number) || is_beyond(number, kNearOverflow); }

bool has_extremes(const TensorValue& tensor) {
  if (!tensor.data) return false;
  const double limit = tensor.dtype == Dtype::Float16 ? kNearFloat16Overflow : INFINITY;
  return std::visit(
      [&](const auto& numbers) {
        return std::ranges::any_of(numbers, [&](auto number) {
          const auto real = static_cast<double>(number);
          return is_extreme(real) || std::abs(real) > limit;
        });
      },
      *tensor.data);
}

Invented of_tensors(const TensorValue& from, const TensorValue& to, bool is_out) {
  Invented found = of_dtypes(from.dtype, to.dtype);
  if (to.requires_grad && !from.requires_grad) found |= Invented::RequiresGrad;
  if (to.neg && !from.neg)
    found |= kind_of(to.dtype) == DtypeKind::Complex ? Invented::Layout : Invented::NegBit;
  const bool reshaped = from.shape != to.shape;
  if (reshaped ? to.strides.has_value()
               : from.strides != to.strides || from.offset != to.offset || from.conj != to.conj)
    found |= Invented::Layout;
  if (is_out) return found;
  if (element_count(to.shape) > element_count(from.shape) && element_count(from.shape) > 0)
    found |= Invented::Size;
  if (to.shape.empty() && !from.shape.empty()) found |= Invented::ZeroDim;
  if (element_count(to.shape) == 0 && element_count(from.shape) > 0) found |= Invented::Empty;
  if (from.data == to.data || (from.dtype != to.dtype && !is_inexact(to.dtype))) return found;
  if (!reshaped && from.dtype == to.dtype) found |= Invented::Values;
  return has_extremes(to) && !has_extremes(from) ? found | Invented::ExtremeValues : found;
}

/// An int and a float stand for each other without a thought.
Invented of_numbers(const Value& from, const Value& to) {
  const auto is_real = [](const Value& number) { return number.is<double>() || number.is<std::int64_t>(); };
  const auto is_wild = [](const Value& number) {
    return number.is<double>() && is_extreme(std::get<double>(number));
  };
  if (from.index() != to.index() && !is_real(to)) return Invented::DtypeKind;
  if (is_wild(to) && !is_wild(from)) return Invented::ExtremeValues;
  return from.index() != to.index() ? Invented::Dtype : Invented::Nothing;
}

Invented of_values(const Value& from, const Value& to, bool is_out) {
  if (const auto* list = to.get_if<List>()) {
    const auto* before = from.get_if<List>();
    Invented found = Invented::Nothing;
    for (std::size_t i = 0; before != nullptr && !before->empty() && i < list->size(); ++i)
      found |= of_values((*before)[std::min(i, before->size() - 1)], (*list)[i], is_out);
    return found;
  }
  if (from.is<TensorValue>() && to.is<TensorValue>())
    return of_tensors(std::get<TensorValue>(from), std::get<TensorValue>(to), is_out);
  if (from.is_number() && to.is_number()) return of_numbers(from, to);
  if (from == to || (!from.is<Dtype>() && !to.is<Dtype>())) return Invented::Nothing;
  const auto dtype_in = [](const Value& value) {
    return value.is<Dtype>() ? std::get<Dtype>(value) : Dtype::Float32;
  };
  return to.is<None>() ? Invented::Dtype : of_dtypes(dtype_in(from), dtype_in(to)) | Invented::Dtype;
}

}  // namespace

bool is_beyond(double number, double limit) {
  return std::isfinite(number) && number != 0 && (std::abs(number) > limit || std::abs(number) < 1 / limit);
}

Invented departures(const OperatorInfo& info, const std::vector<Value>& from, const std::vector<Value>& to) {
  Invented found = mixes_dtypes(to) && !mixes_dtypes(from) ? Invented::MixedDtypes : Invented::Nothing;
  for (std::size_t i = 0; i < to.size(); ++i)
    found |= of_values(from.at(i), to[i], info.arguments[i].is_out());
  return found;
}

Call with_unusual_marked(const OperatorInfo& info, const std::vector<Value>& typical, Call call) {
  const Invented found = departures(info, typical, bind_call(info, call));
  call.invented |= found & kUnusualChanges;
  return call;
}

bool mixes_dtypes(const std::vector<Value>& values) {
  std::optional<Dtype> first;
  bool mixed = false;
  for (const Value& value : values) {
    for_each_tensor(value, [&](const TensorValue& tensor) {
      if (!is_inexact(tensor.dtype)) return;
      if (!first) first = tensor.dtype;
      mixed = mixed || tensor.dtype != *first;
    });
  }
  return mixed;
}

}  // namespace opvet
