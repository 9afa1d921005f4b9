// The values that a call's arguments can take, as plain data.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/dtype.h"

namespace opvet {

using Shape = std::vector<std::int64_t>;

/// A tensor's logical values, flat and row-major. Bool and integer dtypes hold integers; the others hold
/// doubles, two an element (real, imaginary) if complex.
using Elements = std::variant<std::vector<std::int64_t>, std::vector<double>>;

/// Elements, or none. Copies share them until one is edited, so a variant of a large call costs little.
class TensorData {
 public:
  TensorData() = default;
  /// `seed` is the one that they were drawn from.
  TensorData(Elements elements, std::optional<std::uint64_t> seed = {})
      : elements_(std::make_shared<Elements>(std::move(elements))), seed_(seed) {}
  template <class T>
  TensorData(std::vector<T> numbers) : TensorData(Elements(std::move(numbers))) {}

  explicit operator bool() const { return elements_ != nullptr; }
  const Elements& operator*() const { return *elements_; }
  /// The reference is good until this is next copied.
  Elements& edit();
  /// Drawing from this seed gives the same elements, so a call may leave them out.
  bool is_drawn_from(std::uint64_t seed) const { return seed_ == seed; }

  bool operator==(const TensorData& other) const {
    return elements_ == other.elements_ || (elements_ && other.elements_ && *elements_ == *other.elements_);
  }

 private:
  std::shared_ptr<Elements> elements_;
  std::optional<std::uint64_t> seed_;
};

enum class Layout : std::uint8_t {
  Strided,
  SparseCoo,
  SparseCsr,
  SparseCsc,
  SparseBsr,
  SparseBsc,
  Mkldnn,
  Jagged
};
enum class MemoryFormat : std::uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

/// Of every quantized tensor in a call. Its zero point is 0.
inline constexpr double kQuantizedScale = 0.125;

struct TensorValue {
  Dtype dtype = Dtype::Float32;
  Shape shape;
  TensorData data;               ///< Absent: drawn from the seed.
  std::optional<Shape> strides;  ///< Absent: contiguous.
  std::int64_t offset = 0;
  bool requires_grad = false;
  bool conj = false;  ///< The bit is set, and `data` is still what the tensor reads as.
  bool neg = false;
  std::string storage;              ///< Tensors of one call with the same non-empty name share memory.
  Layout layout = Layout::Strided;  ///< For other layouts `data` holds the dense values.

  bool operator==(const TensorValue&) const = default;
};

struct None {
  bool operator==(const None&) const = default;
};

struct Device {
  std::string name;
  bool operator==(const Device&) const = default;
};

struct Value;
using List = std::vector<Value>;

struct Value : std::variant<None, bool, std::int64_t, double, std::complex<double>, std::string, TensorValue,
                            List, Dtype, Device, Layout, MemoryFormat> {
  using variant::variant;

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(*this);
  }
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(this);
  }
  template <class T>
  T* get_if() {
    return std::get_if<T>(this);
  }
  bool is_number() const {
    return is<bool>() || is<std::int64_t>() || is<double>() || is<std::complex<double>>();
  }
};

/// Calls `visit` on each T in `value` (a Value, const or not), list elements in order.
template <class T, class V, class F>
void for_each_of(V& value, F&& visit) {
  if (auto* one = value.template get_if<T>()) {
    visit(*one);
  } else if (auto* list = value.template get_if<List>()) {
    for (auto& element : *list) for_each_of<T>(element, visit);
  }
}

template <class V, class F>
void for_each_tensor(V& value, F&& visit) {
  for_each_of<TensorValue>(value, visit);
}

/// The integers in a value that is one, or a list of them.
Shape integers_in(const Value& value);

std::int64_t element_count(const Shape& shape);
Shape contiguous_strides(const Shape& shape);

/// Strides under which the dimensions lie in memory in this order, outermost first, `step` elements apart.
Shape strides_in_order(const Shape& shape, const std::vector<std::size_t>& order, std::int64_t step = 1);

/// The number of elements that the tensor's storage must hold, its offset included.
std::int64_t storage_extent(const TensorValue& tensor);

/// Whether the dtype's Elements are integers.
bool holds_integers(Dtype dtype);

/// The least and the greatest value of such a dtype, as far as int64 reaches.
std::pair<std::int64_t, std::int64_t> integer_range(Dtype dtype);

/// The same tensor in another dtype, its values converted as `Tensor::to` does (saturating, NaN to 0 for
/// integers). Flags that the dtype cannot carry are dropped, and so is the storage's name.
TensorValue with_dtype(TensorValue tensor, Dtype dtype);

/// Gives a tensor without data seeded values: floats in ±[0.1, 2), integers 0 or 1.
void draw_missing_data(TensorValue& tensor, std::uint64_t seed);

std::string_view name_of(Layout layout);
std::string_view name_of(MemoryFormat format);
std::optional<Layout> parse_layout(std::string_view text);
std::optional<MemoryFormat> parse_memory_format(std::string_view text);

/// `nan`, `inf` and `-inf`, in any case, and `Infinity`.
std::optional<double> parse_non_finite(std::string_view text);

/// A short form for people: `float32[2,3]`, `[1, 2]`, `"mean"`.
std::string describe(const Value& value);

}  // namespace opvet
