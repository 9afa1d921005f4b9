// values/position: a few elements are repeated over and over, so that each lands in a vector body and in its
// tail.
#include <algorithm>
#include <array>
#include <cmath>

#include "checker/checks/all.h"
#include "checker/checks/values/shared.h"
#include "checker/compare/numbers.h"
#include "checker/variants/precisions.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// After any number of blocks of 8 to 128 elements, a whole period is left over.
constexpr std::size_t kPeriod = 7;
constexpr std::int64_t kLeastLength = 128 + kPeriod;
constexpr std::array<float, 4> kSpecials = {NAN, INFINITY, -INFINITY, -0.0F};
constexpr std::size_t kMostArguments = 3;

template <class T>
std::vector<T> tiled(const std::vector<T>& numbers, std::size_t parts, std::size_t count) {
  std::vector<T> repeated(count * parts);
  for (std::size_t i = 0; i < repeated.size(); ++i)
    repeated[i] = numbers[(i % (kPeriod * parts)) % numbers.size()];
  return repeated;
}

/// Tensors of one element stay as they are.
std::vector<Value> tiled(const Trial& trial, Shape shape) {
  if (element_count(shape) < kLeastLength) {
    std::ranges::fill(shape, 1);
    shape.back() = kLeastLength;
  }
  const auto count = static_cast<std::size_t>(element_count(shape));
  std::vector<Value> values = trial.values();
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    if (element_count(tensor.shape) <= 1 || !tensor.data) continue;
    const std::size_t parts = kind_of(tensor.dtype) == DtypeKind::Complex ? 2 : 1;
    tensor = {.dtype = tensor.dtype,
              .shape = shape,
              .data = std::visit([&](const auto& numbers) { return Elements(tiled(numbers, parts, count)); },
                                 *tensor.data)};
  }
  return values;
}

/// The results, had every element been computed as the first that equals it was.
Attempt<Outputs> observe_as_first(const Trial& trial) {
  Attempt<Outputs> outputs = observe_results(trial);
  for (std::size_t i = 0; outputs && i < outputs->tensors.size(); ++i) {
    at::Tensor& tensor = outputs->tensors[i];
    const bool is_full = is_readable(tensor) && tensor.numel() >= kLeastLength &&
                         !is_encoded(*from_torch(tensor.scalar_type()));
    tensor = is_full ? from_numbers(tiled(to_numbers(tensor), tensor.is_complex() ? 2 : 1,
                                          static_cast<std::size_t>(tensor.numel())),
                                    tensor)
                     : at::Tensor();
  }
  return outputs;
}

void compare(const Variant& variant, Findings& findings) {
  if (!variant || !variant->accepted())
    return findings.skipped("it rejects the same elements in a longer tensor");
  for (const Variant& one : in_each_precision(*variant)) {
    if (one->call().context.autocast && !variant->call().context.autocast) continue;
    const Agreement agreement = agree(*one, {Standard::Source::Own, observe_results, observe_as_first});
    if (agreement.kind != Agreement::Kind::Unavailable)
      report(*one, agreement, {Rule::ValuesPosition, "gives equal elements different results"}, findings);
  }
}

}  // namespace

void check_position(const Trial& trial, Findings& findings) {
  if (!trial.info().has_tag("pointwise")) return findings.not_applicable("it is not tagged pointwise");
  if (trial.subject().is_random()) return findings.not_applicable("it is random");
  const Tensors& results = trial.expected().tensors;
  if (results.empty() || !is_readable(results.front()) || results.front().numel() < 2)
    return findings.not_applicable("its result has no two elements");
  const std::vector<Value> values = tiled(trial, results.front().sizes().vec());
  compare(vary(trial, values), findings);
  if (!trial.settings().variants || !is_thorough(trial)) return;
  for (std::size_t slot = 0; slot < std::min(trial.slots().size(), kMostArguments); ++slot) {
    std::vector<Value> special = values;
    TensorValue& tensor = tensor_at(special, trial.slots()[slot]);
    if (!is_inexact(tensor.dtype) || element_count(tensor.shape) < kLeastLength || trial.slots()[slot].is_out)
      continue;
    auto& numbers = std::get<Numbers>(tensor.data.edit());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (i % kPeriod < kSpecials.size()) numbers[i] = kSpecials.at(i % kPeriod);
    }
    if (const Variant variant = vary(trial, std::move(special)); variant && variant->accepted())
      compare(variant, findings);
  }
}

}  // namespace opvet
