#pragma once

#include <memory>

#include "checker/core/trial.h"

namespace opvet {

/// The variant in which every floating or complex tensor and dtype argument, and the default dtype, has
/// double precision. Null if that changes no argument, or is known to be fatal.
inline std::unique_ptr<Trial> in_double_precision(const Trial& trial) {
  bool changed = false;
  const auto widen = [&](Dtype dtype) {
    const Dtype wide = kind_of(dtype) == DtypeKind::Complex ? Dtype::Complex128 : Dtype::Float64;
    changed = changed || (is_inexact(dtype) && dtype != wide);
    return is_inexact(dtype) ? wide : dtype;
  };
  std::vector<Value> values = trial.values();
  for (Value& value : values) {
    if (auto* dtype = value.get_if<Dtype>()) *dtype = widen(*dtype);
    for_each_tensor(value, [&](TensorValue& tensor) { tensor = with_dtype(tensor, widen(tensor.dtype)); });
  }
  return changed ? trial.variant(std::move(values), {trial.call().context.seed, Dtype::Float64}) : nullptr;
}

}  // namespace opvet
