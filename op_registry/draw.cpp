#include "op_registry/draw.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace opvet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::uint64_t kSizeAnswers = 512;

/// How often each size comes up, relative to the others.
std::uint64_t weight_of_size(std::int64_t size) {
  constexpr std::array<std::uint64_t, 10> kSmall = {20, 56, 72, 60, 40, 20, 10, 12, 16, 12};
  if (size < std::ssize(kSmall)) return kSmall.at(size);
  const auto near = [&](std::int64_t width) { return std::abs(size - width) <= 1; };
  if (near(16) || near(32)) return 10;
  if (near(64)) return 6;
  if (near(128) || near(256)) return 2;
  if (size <= 24) return 4;
  return size <= 40 ? 2 : static_cast<std::uint64_t>(size <= 72);
}

/// Maps one answer onto [low, high] in order, by weight. The bound is fixed, so that an answer keeps its
/// meaning when other answers narrow the range.
template <class Weight>
std::int64_t draw_weighted(Chooser& chooser, std::int64_t low, std::int64_t high, Weight weight) {
  const std::uint64_t answer = chooser.below(kSizeAnswers);
  std::uint64_t total = 0;
  high = std::min(high, low + kMaxDrawnSize);
  for (std::int64_t value = low; value <= high; ++value) total += weight(value);
  std::uint64_t rest = answer * total / kSizeAnswers;
  for (std::int64_t value = low; value <= high; ++value) {
    if (rest < weight(value)) return value;
    rest -= weight(value);
  }
  return low;
}

/// Up to three values from `usual` on, moved into [low, high].
std::int64_t draw_usual(Chooser& chooser, std::int64_t usual, std::int64_t low, std::int64_t high) {
  const std::int64_t first = std::max(low, std::min(usual, high));
  return draw_between(chooser, first, std::max(first, std::min(first + 2, high)));
}

bool contains(const ValueRange& range, double value) {
  if (std::isfinite(value)) return range.low <= value && value <= range.high;
  return range.low == -kInfinity && range.high == kInfinity;
}

/// `range`, narrowed to what the dtype holds.
ValueRange held_by(Dtype dtype, ValueRange range) {
  if (is_inexact(dtype) || kind_of(dtype) == DtypeKind::Quantized) return range;
  // Beyond this a double skips integers.
  constexpr double kExact = 0x1p53;
  const auto [least, most] = integer_range(dtype);
  const double top = std::min(static_cast<double>(most), kExact - 1);
  range.low = std::clamp(std::ceil(range.low), std::max(static_cast<double>(least), -kExact), top);
  range.high = std::clamp(std::floor(range.high), range.low, top);
  return range;
}

std::vector<double> special_values(const ValueRange& range, bool integral) {
  std::vector<double> values = {0, 1, -1};
  if (range.extremes && !integral) {
    values.insert(values.end(),
                  {std::nan(""), kInfinity, -kInfinity, -0.0, 100, -100, 0x1p-100, 0x1p100, -0x1p100});
  }
  for (const double end : {range.low, range.high}) {
    if (std::isfinite(end) && (range.extremes || std::abs(end) < 100)) values.push_back(end);
  }
  std::erase_if(values, [&](double value) { return !contains(range, value); });
  if (values.empty()) values.push_back(std::isfinite(range.low) ? range.low : range.high);
  return values;
}

/// The value at `place`, in (0, 1), of the ordinary part of the range.
double ordinary_float(const ValueRange& range, double place, bool negative) {
  const double magnitude = 0.125 + (1.875 * place);
  double value = negative ? -magnitude : magnitude;
  if (range.low > -2 || range.high < 2) {
    if (std::isfinite(range.high - range.low)) {
      value = range.low + ((range.high - range.low) * (0.0625 + (0.875 * place)));
    } else {
      value = std::isfinite(range.low) ? range.low + magnitude : range.high - magnitude;
    }
  }
  const double rounded = static_cast<float>(value);
  return contains(range, rounded) ? rounded : value;
}

/// The seed's parity is the first value's sign, so that a fault that needs either shrinks to one element.
std::vector<double> ordinary_floats(std::uint64_t seed, std::size_t count, const ValueRange& range) {
  Random random(seed);
  std::size_t cells = 32;
  while (cells < count) cells *= 2;
  std::vector<std::size_t> order(cells);
  std::iota(order.begin(), order.end(), 0);
  // Two tensors seldom share a value: each has its own place within the cells.
  const double within = (static_cast<double>(random.below(13)) + 2) / 16;
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::swap(order[i], order[i + random.below(cells - i)]);
    const bool negative = (i == 0 ? seed : random.next()) % 2 == 1;
    values[i] = ordinary_float(range, (static_cast<double>(order[i]) + within) / static_cast<double>(cells),
                               negative);
  }
  return values;
}

std::vector<double> ordinary_integers(std::uint64_t seed, std::size_t count, const ValueRange& range) {
  const bool narrow = range.high - range.low <= kMaxDrawnElements && std::abs(range.low + range.high) != 1 &&
                      range.high != std::numeric_limits<std::uint8_t>::max();
  const double low = narrow ? range.low : std::max(range.low, std::min(-4.0, range.high - 8));
  const double high = narrow ? range.high : std::min(range.high, low + 9);
  Random random(seed);
  std::vector<double> values(count);
  for (double& value : values) {
    value = low + static_cast<double>(random.below(static_cast<std::uint64_t>(high - low) + 1));
    if (value == 0 && high - low == 9 && !narrow) value = 1;  // Integer division rejects zeros.
  }
  return values;
}

enum class Style : std::uint8_t { Mixed, Positive, Negative, Ties, Constant };

void restyle(std::vector<double>& values, Style style, const ValueRange& range) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    double changed = values[i];
    if (style == Style::Positive) changed = std::abs(changed);
    if (style == Style::Negative) changed = -std::abs(changed);
    if (style == Style::Ties) changed = std::round(changed);
    if (style == Style::Constant) changed = values[0];
    if (contains(range, changed)) values[i] = changed;
  }
}

}  // namespace

bool one_in(Chooser& chooser, std::uint64_t n) { return chooser.below(n) + 1 == n; }

std::int64_t draw_between(Chooser& chooser, std::int64_t low, std::int64_t high) {
  high = std::max(low, high);
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const auto answer = static_cast<std::int64_t>(chooser.below(std::min<std::uint64_t>(span, 1ULL << 62) + 1));
  if (low >= 0) return low + answer;
  if (high <= 0) return high - answer;
  // 0, 1, -1, 2, -2, and then on along the longer side.
  const std::int64_t shorter = std::min(high, -std::max(low, -high));
  if (answer / 2 < shorter || answer == 2 * shorter) return answer % 2 == 1 ? (answer + 1) / 2 : -answer / 2;
  return high > shorter ? answer - shorter : shorter - answer;
}

std::int64_t draw_size(Chooser& chooser, Reach reach, std::int64_t low, std::int64_t high) {
  if (reach == Reach::Small) return draw_usual(chooser, 2, low, high);
  return draw_weighted(chooser, std::max<std::int64_t>(low, 0), high, weight_of_size);
}

std::int64_t draw_rank(Chooser& chooser, Reach reach, std::int64_t low, std::int64_t high) {
  if (reach == Reach::Small) return draw_usual(chooser, 1, low, high);
  return draw_weighted(chooser, std::max<std::int64_t>(low, 0), high, [](std::int64_t rank) {
    constexpr std::array<std::uint64_t, 6> kWeights = {2, 7, 7, 4, 3, 2};
    return rank < std::ssize(kWeights) ? kWeights.at(rank) : 1;
  });
}

std::span<const Dtype> common_dtypes() {
  static constexpr std::array kCommon = {Dtype::Float32, Dtype::Float64, Dtype::BFloat16,  Dtype::Float16,
                                         Dtype::Int64,   Dtype::Int32,   Dtype::Int16,     Dtype::Int8,
                                         Dtype::UInt8,   Dtype::Bool,    Dtype::Complex64, Dtype::Complex128};
  return kCommon;
}

Dtype draw_dtype(Chooser& chooser, Reach reach, std::span<const Dtype> allowed) {
  if (reach == Reach::Small || allowed.size() == 1) return allowed.front();
  const std::size_t others = allowed.size() - 1;
  const std::uint64_t answer = chooser.below(2 * others);
  return answer < others ? allowed.front() : allowed[answer - others + 1];
}

double draw_float(Chooser& chooser, Reach reach, const ValueRange& range) {
  constexpr std::array kPlaces = {0.2, 0.7333333333333333, 0.0666666666666667,
                                  0.6, 0.3333333333333333, 0.8666666666666667};
  const std::uint64_t answer = chooser.below(2 * kPlaces.size());
  const double ordinary = ordinary_float(range, kPlaces.at(answer / 2), answer % 2 == 1);
  if (reach == Reach::Small) return ordinary;
  const bool special = one_in(chooser, 3);
  const double value = pick(chooser, special_values(range, false));
  return special ? value : ordinary;
}

Elements draw_elements(Chooser& chooser, Reach reach, Dtype dtype, std::int64_t count,
                       const ValueRange& range) {
  const bool integral = holds_integers(dtype);
  const auto numbers = static_cast<std::size_t>(kind_of(dtype) == DtypeKind::Complex ? 2 * count : count);
  const ValueRange held = held_by(dtype, range);
  const std::uint64_t seed = chooser.below(1U << 16U);
  std::vector<double> values =
      integral ? ordinary_integers(seed, numbers, held) : ordinary_floats(seed, numbers, held);
  if (reach == Reach::Wide) {
    constexpr std::array kStyles = {Style::Mixed,    Style::Mixed,    Style::Mixed, Style::Mixed,
                                    Style::Positive, Style::Negative, Style::Ties,  Style::Constant};
    restyle(values, pick(chooser, kStyles), held);
    const bool special = one_in(chooser, 3);
    const double value = pick(chooser, special_values(held, integral));
    const std::uint64_t place = chooser.below(kMaxDrawnElements);
    const bool everywhere = one_in(chooser, 6);
    if (special && numbers > 0) values[place % numbers] = value;
    if (special && everywhere) std::ranges::fill(values, value);
  }
  if (!integral) return values;
  std::vector<std::int64_t> integers(numbers);
  std::ranges::transform(values, integers.begin(),
                         [](double value) { return static_cast<std::int64_t>(value); });
  return integers;
}

TensorValue draw_tensor(Chooser& chooser, Reach reach, Dtype dtype, Shape shape, const ValueRange& range) {
  TensorValue tensor;
  tensor.dtype = dtype;
  tensor.data = draw_elements(chooser, reach, dtype, element_count(shape), range);
  tensor.shape = std::move(shape);
  return tensor;
}

void arrange(TensorValue& tensor, Arrangement arrangement) {
  if (tensor.layout != Layout::Strided) return;
  tensor.strides.reset();
  tensor.offset = arrangement == Arrangement::Offset ? 3 : 0;
  std::vector<std::size_t> order(tensor.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.empty()) return;
  if (arrangement == Arrangement::Transposed) std::ranges::reverse(order);
  if (arrangement == Arrangement::ChannelsLast && order.size() > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  const bool gapped =
      arrangement == Arrangement::Gapped || (arrangement == Arrangement::Transposed && order.size() == 1);
  Shape strides = strides_in_order(tensor.shape, order, gapped ? 2 : 1);
  if (strides != contiguous_strides(tensor.shape)) tensor.strides = std::move(strides);
}

Arrangement draw_arrangement(Chooser& chooser, Reach reach) {
  if (reach == Reach::Small) return Arrangement::Contiguous;
  constexpr std::array kOthers = {Arrangement::Transposed, Arrangement::Transposed, Arrangement::Gapped,
                                  Arrangement::Offset, Arrangement::ChannelsLast};
  const std::uint64_t answer = chooser.below(3 * kOthers.size());
  return answer < 2 * kOthers.size() ? Arrangement::Contiguous : kOthers.at(answer - (2 * kOthers.size()));
}

void draw_arrangement(Chooser& chooser, Reach reach, TensorValue& tensor) {
  const Arrangement arrangement = draw_arrangement(chooser, reach);
  if (arrangement != Arrangement::Contiguous) arrange(tensor, arrangement);
}

}  // namespace opvet
