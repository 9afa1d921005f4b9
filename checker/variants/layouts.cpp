#include "checker/variants/layouts.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace opvet {
namespace {

using Dimensions = std::vector<std::size_t>;
using Result = std::optional<TensorValue>;

/// The dimensions whose strides matter.
Dimensions long_dimensions(const Shape& shape) {
  Dimensions dimensions;
  for (std::size_t dimension = 0; dimension < shape.size(); ++dimension) {
    if (shape[dimension] > 1) dimensions.push_back(dimension);
  }
  return dimensions;
}

Dimensions row_major(const Shape& shape) {
  Dimensions order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Dense, with the dimensions in this order from the outermost in.
TensorValue in_order(TensorValue tensor, const Dimensions& order) {
  tensor.strides = strides_in_order(tensor.shape, order);
  return tensor;
}

Result transposed(TensorValue tensor) {
  const Dimensions dimensions = long_dimensions(tensor.shape);
  if (dimensions.size() < 2) return std::nullopt;
  Dimensions order = row_major(tensor.shape);
  std::swap(order[dimensions.back()], order[dimensions[dimensions.size() - 2]]);
  return in_order(std::move(tensor), order);
}

Result channels_last(TensorValue tensor) {
  if (tensor.shape.size() != 4 && tensor.shape.size() != 5) return std::nullopt;
  Dimensions order = row_major(tensor.shape);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return in_order(std::move(tensor), order);
}

Result permuted(TensorValue tensor) {
  const Dimensions dimensions = long_dimensions(tensor.shape);
  if (dimensions.size() < 3) return std::nullopt;
  Dimensions order = row_major(tensor.shape);
  std::swap(order[dimensions[0]], order[dimensions[1]]);
  return in_order(std::move(tensor), order);
}

Result sliced(TensorValue tensor) {
  if (long_dimensions(tensor.shape).empty()) return std::nullopt;
  tensor.strides = contiguous_strides(tensor.shape);
  for (std::int64_t& stride : *tensor.strides) stride *= 2;
  return tensor;
}

/// Each row is contiguous, but the rows have gaps between them.
Result narrowed(TensorValue tensor) {
  const Dimensions dimensions = long_dimensions(tensor.shape);
  if (dimensions.size() < 2) return std::nullopt;
  Shape whole = tensor.shape;
  ++whole[dimensions.back()];
  tensor.strides = contiguous_strides(whole);
  return tensor;
}

Result offset(TensorValue tensor) {
  tensor.offset = 3;
  return tensor;
}

Result expanded(TensorValue tensor) {
  const Dimensions dimensions = long_dimensions(tensor.shape);
  if (dimensions.empty() || !is_inexact(tensor.dtype) || !tensor.data) return std::nullopt;
  auto& data = std::get<std::vector<double>>(tensor.data.edit());
  const std::size_t slice = data.size() / static_cast<std::size_t>(tensor.shape[dimensions.front()]);
  for (std::size_t i = slice; i < data.size(); ++i) data[i] = data[i - slice];
  tensor.strides = contiguous_strides(tensor.shape);
  (*tensor.strides)[dimensions.front()] = 0;
  return tensor;
}

Result constant(TensorValue tensor) {
  if (long_dimensions(tensor.shape).size() < 2 || !is_inexact(tensor.dtype) || !tensor.data)
    return std::nullopt;
  auto& data = std::get<std::vector<double>>(tensor.data.edit());
  const std::size_t parts = kind_of(tensor.dtype) == DtypeKind::Complex ? 2 : 1;
  for (std::size_t i = parts; i < data.size(); ++i) data[i] = data[i - parts];
  tensor.strides = Shape(tensor.shape.size(), 0);
  return tensor;
}

Result conjugated(TensorValue tensor) {
  tensor.conj = true;
  return kind_of(tensor.dtype) == DtypeKind::Complex ? Result(std::move(tensor)) : std::nullopt;
}

Result negated(TensorValue tensor) {
  tensor.neg = true;
  return is_inexact(tensor.dtype) ? Result(std::move(tensor)) : std::nullopt;
}

constexpr std::array<Relayout, 10> kRelayouts = {{
    {.adjective = "transposed", .apply = transposed, .common = true},
    {.adjective = "channels-last", .apply = channels_last, .common = true},
    {.adjective = "permuted", .apply = permuted},
    {.adjective = "sliced with a step", .apply = sliced, .common = true},
    {.adjective = "narrowed", .apply = narrowed},
    {.adjective = "at an offset in its storage", .apply = offset},
    {.adjective = "a conjugated view", .apply = conjugated, .common = true},
    {.adjective = "expanded", .apply = expanded, .repeats_values = true},
    {.adjective = "expanded from one element",
     .apply = constant,
     .repeats_values = true,
     .common = true,
     .gradient_only = true},
    {.adjective = "a negated view", .apply = negated},
}};

}  // namespace

std::span<const Relayout> all_relayouts() { return kRelayouts; }

bool is_contiguous(const TensorValue& tensor) {
  return tensor.offset == 0 && !tensor.conj && !tensor.neg &&
         (!tensor.strides || *tensor.strides == contiguous_strides(tensor.shape));
}

TensorValue made_contiguous(TensorValue tensor) {
  tensor.strides.reset();
  tensor.offset = 0;
  tensor.conj = false;
  tensor.neg = false;
  return tensor;
}

std::vector<Value> all_contiguous(std::vector<Value> values) {
  for (Value& value : values) {
    for_each_tensor(value, [](TensorValue& tensor) {
      if (tensor.storage.empty()) tensor = made_contiguous(std::move(tensor));
    });
  }
  return values;
}

bool may_overlap(const TensorValue& tensor) {
  if (!tensor.strides) return false;
  const Shape& strides = *tensor.strides;
  Dimensions dimensions = long_dimensions(tensor.shape);
  std::ranges::sort(dimensions, {}, [&](std::size_t dimension) { return strides[dimension]; });
  std::int64_t reach = 0;
  for (const std::size_t dimension : dimensions) {
    if (strides[dimension] <= reach) return true;
    reach += strides[dimension] * (tensor.shape[dimension] - 1);
  }
  return false;
}

}  // namespace opvet
