#include "checker/variants/precisions.h"

#include <algorithm>
#include <cmath>

#include "checker/variants/dtypes.h"
#include "checker/variants/retype.h"
#include "op_registry/departures.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

constexpr double kSpread = 32;

bool has_values_beyond(const Trial& trial, double limit) {
  return std::ranges::any_of(trial.slots(), [&](const Slot& slot) {
    const TensorValue& tensor = tensor_at(trial.values(), slot);
    return is_inexact(tensor.dtype) && tensor.data &&
           std::ranges::any_of(std::get<std::vector<double>>(*tensor.data), [&](double number) {
             return std::isfinite(number) && std::abs(number) > limit;
           });
  });
}

/// In float8 a kernel takes data, and does not compute.
std::vector<Value> in_precision_but_float8(const std::vector<Value>& given, const Trial& trial,
                                           Dtype precision) {
  std::vector<Value> values = in_precision(given, precision);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (given[i].is<Dtype>() && size_of(std::get<Dtype>(given[i])) == 1) values[i] = given[i];
  }
  for (const Slot& slot : trial.slots()) {
    if (size_of(tensor_at(given, slot).dtype) == 1) tensor_at(values, slot) = tensor_at(given, slot);
  }
  return values;
}

}  // namespace

std::vector<Variant> in_each_precision(const Trial& trial) {
  std::vector<Variant> all;
  Variant zeroed = vary_zeroed(trial, trial.values());
  if (!zeroed || !zeroed->accepted()) return all;
  const Trial& base = *all.emplace_back(std::move(zeroed));
  const Context& context = trial.call().context;
  if (!trial.settings().variants || context.autocast || trial.spared() == Spared::Precisions) return all;
  const auto add = [&](std::vector<Value> values, std::optional<Dtype> autocast) {
    if (!autocast && std::ranges::any_of(all, [&](const Variant& one) { return one->values() == values; }))
      return;
    Variant variant = vary(base, std::move(values), {context.seed, context.default_dtype, autocast});
    if (variant && variant->accepted()) all.push_back(std::move(variant));
  };
  const bool fits_float16 = !has_values_beyond(trial, kNearFloat16Overflow);
  const bool is_brief = trial.subject().claims.brief && !is_thorough(trial);
  const std::vector<Value> single = in_precision_but_float8(trial.values(), trial, Dtype::Float32);
  add(single, {});
  // Widely spread values are there to overflow, which they do in float32 too. In half precision they leave
  // few digits.
  const bool tries_half =
      !has_any(trial.call().invented, Invented::SpecialValues) || !has_values_beyond(trial, kSpread);
  if (tries_half) add(in_precision_but_float8(trial.values(), trial, Dtype::BFloat16), {});
  if (is_brief) return all;
  if (tries_half && fits_float16) add(in_precision_but_float8(trial.values(), trial, Dtype::Float16), {});
  add(in_precision_but_float8(trial.values(), trial, Dtype::Float64), {});
  const Slot* first = first_floating_input(trial);
  if (first == nullptr) return all;
  std::vector<Value> mixed = single;
  retype(tensor_at(mixed, *first), Dtype::BFloat16);
  if (tries_half) add(std::move(mixed), {});
  add(single, Dtype::BFloat16);
  if (fits_float16 && is_thorough(trial)) add(single, Dtype::Float16);
  return all;
}

Variant widened(const Trial& trial, Dtype precision) {
  std::vector<Value> values = trial.values();
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    TensorValue& tensor = tensor_at(values, trial.slots()[slot]);
    if (!tensor.storage.empty() && trial.slots()[slot].written) return nullptr;
    if (!is_inexact(tensor.dtype)) continue;
    // Numbers that the dtype holds exactly stay shared with the trial's.
    if (TensorData rounded = from_tensor(trial.arguments().originals()[slot]).data; rounded != tensor.data)
      tensor.data = std::move(rounded);
  }
  const Dtype default_dtype = precision == Dtype::Float64 ? precision : Dtype::Float32;
  return vary(trial, in_precision_but_float8(values, trial, precision),
              {trial.call().context.seed, default_dtype});
}

}  // namespace opvet
