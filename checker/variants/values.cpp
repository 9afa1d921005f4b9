#include "checker/variants/values.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/random.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

/// An integer up to this may be a position, and mean something beside its neighbours.
constexpr double kLargestIndex = 0x1p24;

}  // namespace

Numbers random_numbers(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  Numbers numbers(count);
  for (double& number : numbers) {
    const double magnitude = 0.5 + random.unit();
    number = random.below(2) == 0 ? magnitude : -magnitude;
  }
  return numbers;
}

std::optional<std::vector<Value>> tamed(std::vector<Value> values, double limit) {
  bool changed = false;
  const auto is_wild = [&]<class T>(T number) {
    return is_beyond(static_cast<double>(number),
                     std::is_integral_v<T> ? std::max(limit, kLargestIndex) : limit);
  };
  const auto tame = [&]<class T>(T& number) {
    if (!is_wild(number)) return;
    int exponent = 0;
    number = static_cast<T>(3 * std::frexp(static_cast<double>(number), &exponent));
    changed = true;
  };
  const auto has_wild = [&](const auto& numbers) { return std::ranges::any_of(numbers, is_wild); };
  for (Value& value : values) {
    if (auto* number = value.get_if<double>()) tame(*number);
    for_each_tensor(value, [&](TensorValue& tensor) {
      if (tensor.data && std::visit(has_wild, *tensor.data))
        std::visit([&](auto& numbers) { std::ranges::for_each(numbers, tame); }, tensor.data.edit());
    });
  }
  return changed ? std::optional(std::move(values)) : std::nullopt;
}

void jitter(TensorValue& tensor, double step, std::uint64_t seed, double least, double zero) {
  if (!is_inexact(tensor.dtype) || !tensor.data) return;
  auto& data = std::get<Numbers>(tensor.data.edit());
  const Numbers factors = random_numbers(data.size(), seed);
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (std::isfinite(data[i]))
      data[i] += step * factors[i] * (data[i] == 0 ? zero : std::max(std::abs(data[i]), least));
  }
}

void replace_zeros(TensorValue& tensor, double size, std::optional<std::uint64_t> seed) {
  if (!is_inexact(tensor.dtype) || !tensor.data) return;
  auto& data = std::get<Numbers>(tensor.data.edit());
  const Numbers factors = seed ? random_numbers(data.size(), *seed) : Numbers(data.size(), 1);
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (data[i] == 0) data[i] = size * factors[i];
  }
}

void redraw_nearby(TensorValue& tensor, std::uint64_t seed, bool keeps_ratios) {
  if (!is_inexact(tensor.dtype) || !tensor.data) return;
  for (double& number : std::get<Numbers>(tensor.data.edit()))
    number *=
        1 -
        (0.2 * Random(mix(seed, keeps_ratios ? 0 : std::bit_cast<std::uint64_t>(std::abs(number)))).unit());
}

void flip_elements(TensorValue& tensor) {
  const auto flip = [](auto& elements) {
    for (auto& element : elements) element = element == 0 ? 1 : 0;
  };
  if (tensor.data) std::visit(flip, tensor.data.edit());
}

void move_off_round_numbers(TensorValue& tensor) {
  if (!is_inexact(tensor.dtype) || !tensor.data) return;
  for (double& number : std::get<Numbers>(tensor.data.edit())) {
    if (number != 0) number += std::copysign(0x1.cp-7, number);
  }
}

std::vector<Value> with_harmless_data(std::vector<Value> values) {
  const auto make_harmless = [](TensorValue& tensor) {
    const auto count = static_cast<std::size_t>(element_count(tensor.shape));
    std::vector<std::int64_t> data(count, is_inexact(tensor.dtype) ? 1 : 0);
    if (is_inexact(tensor.dtype) && tensor.shape.size() >= 2) {
      const auto rows = static_cast<std::size_t>(tensor.shape[tensor.shape.size() - 2]);
      const auto columns = static_cast<std::size_t>(tensor.shape.back());
      for (std::size_t i = 0; i < count; ++i) data[i] = i / columns % rows == i % columns ? 1 : 0;
    }
    tensor =
        with_dtype({.dtype = Dtype::Int64, .shape = tensor.shape, .data = std::move(data)}, tensor.dtype);
  };
  for (Value& value : values) for_each_tensor(value, make_harmless);
  return values;
}

void make_zero_dim(TensorValue& tensor) {
  const std::size_t kept = kind_of(tensor.dtype) == DtypeKind::Complex ? 2 : 1;
  if (tensor.data) std::visit([&](auto& elements) { elements.resize(kept); }, tensor.data.edit());
  tensor.shape.clear();
  tensor.strides.reset();
  tensor.offset = 0;
  tensor.storage.clear();
}

}  // namespace opvet
