#include "checker/variants/ordinary.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checker/variants/layouts.h"
#include "checker/variants/retype.h"
#include "checker/variants/values.h"
#include "op_registry/binding.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

using Values = std::vector<Value>;

std::optional<Call> with_values(const OperatorInfo& info, const Call& call, Values values, Invented undone) {
  if (values == bind_call(info, call)) return std::nullopt;
  Call changed = make_call(info, std::move(values), call.origin, call.context);
  changed.invented = call.invented - undone;
  return changed;
}

/// That of the largest tensor that has dimensions, with its empty ones filled.
Shape full_shape(const Values& values) {
  Shape full;
  for (const Value& value : values) {
    for_each_tensor(value, [&](const TensorValue& tensor) {
      if (tensor.shape.size() > full.size()) full = tensor.shape;
    });
  }
  std::ranges::replace(full, 0, 2);
  return full.empty() ? Shape{2, 3} : full;
}

void restore(TensorValue& tensor, Invented invented, const Shape& full, bool holds_indices) {
  Shape shape = tensor.shape.empty() && has_any(invented, Invented::ZeroDim) ? full : tensor.shape;
  if (has_any(invented, Invented::Empty)) std::ranges::replace(shape, 0, 2);
  if (shape != tensor.shape)
    tensor = {.dtype = tensor.dtype,
              .shape = shape,
              .requires_grad = tensor.requires_grad,
              .layout = tensor.layout};
  if (has_any(invented, Invented::DtypeKind | Invented::RareDtype) && !is_encoded(tensor.dtype) &&
      (!holds_indices || is_inexact(tensor.dtype)))
    retype(tensor, Dtype::Float32);
  tensor.neg = false;
  if (has_any(invented, Invented::ExtremeValues) && tensor.data &&
      std::holds_alternative<Numbers>(*tensor.data)) {
    std::ranges::replace_if(
        std::get<Numbers>(tensor.data.edit()), [](double number) { return !std::isfinite(number); }, 1.0);
  }
}

std::optional<Call> without_unusual(const OperatorInfo& info, const Claims& claims, const Call& call) {
  if (!has_any(call.invented, kUnusualChanges)) return std::nullopt;
  Values values = bind_call(info, call);
  const Shape full = full_shape(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = info.arguments[i].name;
    const bool holds_indices = is_index_name(name) || claims.argument(name).keeps_dtype;
    for_each_tensor(values[i],
                    [&](TensorValue& tensor) { restore(tensor, call.invented, full, holds_indices); });
    if (has_any(call.invented, Invented::DtypeKind | Invented::RareDtype) && values[i].is<Dtype>())
      values[i] = Dtype::Float32;
    if (has_any(call.invented, Invented::DtypeKind) && info.arguments[i].type.kind != TypeKind::Bool &&
        (values[i].is<bool>() || values[i].is<std::complex<double>>()))
      retype_numbers(values[i], Dtype::Float64);
    if (auto* number = values[i].get_if<double>();
        number != nullptr && has_any(call.invented, Invented::ExtremeValues) && !std::isfinite(*number))
      *number = 1;
  }
  if (has_any(call.invented, Invented::ExtremeValues)) values = tamed(values, 0x1p8).value_or(values);
  return with_values(info, call, std::move(values), kUnusualChanges);
}

std::optional<Call> in_single_precision(const OperatorInfo& info, const Claims& /*claims*/,
                                        const Call& call) {
  return with_values(info, call, in_precision(bind_call(info, call), Dtype::Float32),
                     Invented::Dtype | Invented::MixedDtypes);
}

std::optional<Call> contiguous(const OperatorInfo& info, const Claims& /*claims*/, const Call& call) {
  return with_values(info, call, all_contiguous(bind_call(info, call)), Invented::Layout | Invented::NegBit);
}

constexpr std::array<Simplification, 3> kSimplifications = {without_unusual, in_single_precision, contiguous};

}  // namespace

std::span<const Simplification> all_simplifications() { return kSimplifications; }

}  // namespace opvet
