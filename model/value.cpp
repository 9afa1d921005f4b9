#include "model/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "model/random.h"
#include "model/text.h"

namespace opvet {
namespace {

constexpr auto kLayouts = std::to_array<std::string_view>(
    {"strided", "sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "mkldnn", "jagged"});
constexpr auto kMemoryFormats = std::to_array<std::string_view>(
    {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"});

template <class Enum, std::size_t N>
std::optional<Enum> parse_name(const std::array<std::string_view, N>& names, std::string_view text) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

std::int64_t saturate(std::int64_t value, Dtype dtype) {
  if (dtype == Dtype::Bool) return value != 0 ? 1 : 0;
  const auto [low, high] = integer_range(dtype);
  return std::clamp(value, low, high);
}

std::int64_t saturate(double value, Dtype dtype) {
  constexpr double kLargest = 0x1.fffffffffffffp62;
  if (dtype == Dtype::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  return saturate(static_cast<std::int64_t>(std::clamp(value, -kLargest, kLargest)), dtype);
}

template <class From>
Elements convert(const std::vector<From>& from, bool from_complex, Dtype dtype) {
  const std::size_t step = from_complex ? 2 : 1;
  if (holds_integers(dtype)) {
    std::vector<std::int64_t> to;
    for (std::size_t i = 0; i < from.size(); i += step) to.push_back(saturate(from[i], dtype));
    return to;
  }
  std::vector<double> to;
  for (std::size_t i = 0; i < from.size(); i += step) {
    to.push_back(static_cast<double>(from[i]));
    if (kind_of(dtype) == DtypeKind::Complex)
      to.push_back(from_complex ? static_cast<double>(from[i + 1]) : 0);
  }
  return to;
}

std::string describe_float(double value) {
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

struct Describer {
  std::string operator()(None /*none*/) const { return "None"; }
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return describe_float(value); }
  std::string operator()(std::complex<double> value) const {
    return fmt::format("({}{:+}j)", value.real(), value.imag());
  }
  std::string operator()(const std::string& value) const { return '"' + value + '"'; }
  std::string operator()(const Device& device) const { return device.name; }
  std::string operator()(const TensorValue& tensor) const {
    std::string text = fmt::format("{}[{}]", name_of(tensor.dtype), fmt::join(tensor.shape, ","));
    if (tensor.layout != Layout::Strided) text += fmt::format(" {}", name_of(tensor.layout));
    if (tensor.strides && *tensor.strides != contiguous_strides(tensor.shape)) {
      text += fmt::format(" strides [{}]", fmt::join(*tensor.strides, ","));
    }
    if (tensor.offset != 0) text += fmt::format(" offset {}", tensor.offset);
    return text + (tensor.conj ? " conj" : "") + (tensor.neg ? " neg" : "");
  }
  std::string operator()(const List& list) const {
    std::vector<std::string> parts;
    for (const Value& element : list) parts.push_back(describe(element));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  std::string operator()(auto named) const { return std::string(name_of(named)); }
};

}  // namespace

Elements& TensorData::edit() {
  if (elements_.use_count() > 1) elements_ = std::make_shared<Elements>(*elements_);
  seed_.reset();
  return *elements_;
}

Shape integers_in(const Value& value) {
  Shape numbers;
  for_each_of<std::int64_t>(value, [&](std::int64_t number) { numbers.push_back(number); });
  return numbers;
}

std::int64_t element_count(const Shape& shape) {
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) return std::numeric_limits<std::int64_t>::max();
  }
  return count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t d = shape.size(); d > 1; --d) {
    strides[d - 2] = element_count({strides[d - 1], std::max<std::int64_t>(shape[d - 1], 1)});
  }
  return strides;
}

Shape strides_in_order(const Shape& shape, const std::vector<std::size_t>& order, std::int64_t step) {
  Shape strides(shape.size());
  for (std::size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = step;
    step *= std::max<std::int64_t>(shape[order[i]], 1);
  }
  return strides;
}

std::int64_t storage_extent(const TensorValue& tensor) {
  const std::int64_t count = element_count(tensor.shape);
  if (count == 0 || !tensor.strides) return tensor.offset + count;
  std::int64_t extent = tensor.offset + 1;
  for (std::size_t d = 0; d < tensor.shape.size(); ++d)
    extent += (tensor.shape[d] - 1) * (*tensor.strides)[d];
  return extent;
}

bool holds_integers(Dtype dtype) { return !is_inexact(dtype) && kind_of(dtype) != DtypeKind::Quantized; }

std::pair<std::int64_t, std::int64_t> integer_range(Dtype dtype) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (dtype == Dtype::Bool) return {0, 1};
  const bool is_signed = name_of(dtype).front() != 'u' && kind_of(dtype) != DtypeKind::Packed;
  if (size_of(dtype) == sizeof(std::int64_t)) return {is_signed ? Limits::min() : 0, Limits::max()};
  const std::int64_t count = std::int64_t{1} << (8 * size_of(dtype));
  if (is_signed) return {-count / 2, (count / 2) - 1};
  return {0, count - 1};
}

TensorValue with_dtype(TensorValue tensor, Dtype dtype) {
  if (tensor.dtype == dtype) return tensor;
  const bool holds_the_same = is_inexact(dtype) && kind_of(dtype) == kind_of(tensor.dtype);
  if (tensor.data && !holds_the_same) {
    const bool from_complex = kind_of(tensor.dtype) == DtypeKind::Complex;
    tensor.data =
        std::visit([&](const auto& from) { return convert(from, from_complex, dtype); }, *tensor.data);
  }
  tensor.dtype = dtype;
  tensor.requires_grad = tensor.requires_grad && is_inexact(dtype);
  tensor.conj = tensor.conj && kind_of(dtype) == DtypeKind::Complex;
  tensor.neg = tensor.neg && is_inexact(dtype) && size_of(dtype) > 1;
  tensor.storage.clear();
  return tensor;
}

void draw_missing_data(TensorValue& tensor, std::uint64_t seed) {
  if (tensor.data) return;
  Random random(seed);
  const auto count = static_cast<std::size_t>(element_count(tensor.shape));
  if (holds_integers(tensor.dtype)) {
    std::vector<std::int64_t> values(count);
    for (std::int64_t& value : values) value = static_cast<std::int64_t>(random.below(2));
    tensor.data = {std::move(values), seed};
    return;
  }
  std::vector<double> values(kind_of(tensor.dtype) == DtypeKind::Complex ? 2 * count : count);
  for (double& value : values) {
    const double magnitude = static_cast<float>(0.1 + (1.9 * random.unit()));
    value = random.below(2) == 0 ? magnitude : -magnitude;
  }
  tensor.data = {std::move(values), seed};
}

std::string_view name_of(Layout layout) { return kLayouts.at(static_cast<std::size_t>(layout)); }
std::string_view name_of(MemoryFormat format) { return kMemoryFormats.at(static_cast<std::size_t>(format)); }

std::optional<Layout> parse_layout(std::string_view text) {
  text = without_torch_prefix(text);
  return text == "_mkldnn" ? Layout::Mkldnn : parse_name<Layout>(kLayouts, text);
}

std::optional<MemoryFormat> parse_memory_format(std::string_view text) {
  text = without_torch_prefix(text);
  const auto exact = parse_name<MemoryFormat>(kMemoryFormats, text);
  return exact ? exact : parse_name<MemoryFormat>(kMemoryFormats, std::string(text) + "_format");
}

std::optional<double> parse_non_finite(std::string_view text) {
  std::string word = lower_case(trim(text));
  const double sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.erase(0, 1);
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "inf" || word == "infinity") return sign * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

std::string describe(const Value& value) { return std::visit(Describer{}, value); }

}  // namespace opvet
