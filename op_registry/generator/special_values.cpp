#include "op_registry/generator/special_values.h"

#include <algorithm>
#include <cmath>

namespace opvet {
namespace {

constexpr double kSpread = 64;
constexpr double kMaskedBy = 60000;

/// `width` is the length of a row.
double special_number(Special special, const std::vector<double>& data, std::size_t i, std::size_t width) {
  switch (special) {
    case Special::Zeros: return (i < width && width < data.size()) || i % 3 == 0 ? 0 : data[i];
    case Special::Ties: return std::copysign(std::ceil(std::abs(data[i])), data[i]);
    case Special::ConstantRows: return data[i - (i % width)];
    case Special::Spread: return kSpread * data[i];
    case Special::MaskedRow: return i < width ? static_cast<float>(data[i] - kMaskedBy) : data[i];
    case Special::Positive: return std::abs(data[i]);
    case Special::Negative: return -std::abs(data[i]);
    default: return data[i];
  }
}

void edit(Special special, TensorValue& tensor, Latitude latitude) {
  if (!tensor.data || element_count(tensor.shape) == 0 || tensor.layout != Layout::Strided) return;
  const auto width = static_cast<std::size_t>(tensor.shape.empty() ? 1 : tensor.shape.back());
  if (auto* integers = std::get_if<std::vector<std::int64_t>>(&tensor.data.edit())) {
    const bool is_mask = tensor.dtype == Dtype::Bool;
    if (is_mask && special == Special::FalseMasks) std::ranges::fill(*integers, 0);
    if (is_mask && special == Special::FalseRow) std::fill_n(integers->begin(), width, 0);
    if (latitude == Latitude::Indices && special == Special::OneIndex)
      std::ranges::fill(*integers, std::int64_t{integers->front()});
    for (std::size_t i = 0; latitude == Latitude::Any && special == Special::Zeros && i < integers->size();
         i += 3)
      (*integers)[i] = 0;
  } else if (kind_of(tensor.dtype) == DtypeKind::Floating && latitude >= Latitude::Moderate) {
    auto& data = std::get<std::vector<double>>(tensor.data.edit());
    for (std::size_t i = 0; i < data.size(); ++i) data[i] = special_number(special, data, i, width);
  }
}

}  // namespace

bool make_special(Special special, std::vector<Value>& values, std::span<const Latitude> latitudes) {
  const std::vector<Value> before = values;
  const bool of_logits = special == Special::Spread || special == Special::MaskedRow;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (latitudes[i] == Latitude::Fixed || (of_logits && latitudes[i] != Latitude::Any)) continue;
    for_each_tensor(values[i], [&](TensorValue& tensor) {
      const bool has_the_range = size_of(tensor.dtype) > 1 && tensor.dtype != Dtype::Float16;
      if (!of_logits || has_the_range) edit(special, tensor, latitudes[i]);
    });
    // Logits are one argument, and the weights beside them stay as they are.
    if (of_logits && values[i] != before[i]) break;
  }
  return values != before;
}

}  // namespace opvet
