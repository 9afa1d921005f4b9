#include "checker/variants/resize.h"

#include <algorithm>
#include <numeric>

#include "checker/variants/extents.h"
#include "model/limits.h"

namespace opvet {
namespace {

using Integers = std::vector<std::int64_t>;

/// The elements that a reduced call aims at.
constexpr std::int64_t kSmallCall = kLargeCall / 2;
constexpr std::int64_t kFewRows = 4;
/// A last dimension is halved down to the width of a usual block, and further only if the call is still
/// large.
constexpr std::int64_t kBlock = 128;
constexpr std::int64_t kNarrow = 16;
/// An integer argument up to this is more likely a dimension's number or an option than a size.
constexpr std::int64_t kLargestOption = 8;

/// An odd size stays odd, so that it still ends in part of a vector.
std::int64_t halved(std::int64_t size) { return (size / 2) | (size % 2); }

std::int64_t resized(std::int64_t size, const Resizing& resizing) {
  const auto found = resizing.find(size);
  return found == resizing.end() ? size : found->second;
}

Shape resized(Shape shape, const Resizing& resizing) {
  for (std::int64_t& size : shape) size = resized(size, resizing);
  return shape;
}

template <class T>
std::vector<T> first_elements(const std::vector<T>& numbers, const Shape& from, const Shape& to) {
  const Shape strides = contiguous_strides(from);
  const std::int64_t parts = std::ssize(numbers) / element_count(from);
  std::vector<T> kept;
  for (std::int64_t element = 0, count = element_count(to); element < count; ++element) {
    std::int64_t position = 0;
    std::int64_t rest = element;
    for (std::size_t d = to.size(); d-- > 0; rest /= to[d]) position += rest % to[d] * strides[d];
    kept.insert(kept.end(), numbers.begin() + (position * parts), numbers.begin() + ((position + 1) * parts));
  }
  return kept;
}

const Integers* indices_in(const TensorValue& tensor) {
  const bool may_index = tensor.dtype == Dtype::Int32 || tensor.dtype == Dtype::Int64;
  return may_index && tensor.data && element_count(tensor.shape) > 0 ? &std::get<Integers>(*tensor.data)
                                                                     : nullptr;
}

bool are_distinct(const Integers& indices, std::int64_t run) {
  Integers sorted = indices;
  for (auto start = sorted.begin(); start != sorted.end(); start += run) {
    std::sort(start, start + run);
    if (std::adjacent_find(start, start + run) != start + run) return false;
  }
  return true;
}

/// The dimensions over which no index repeats: all, as with the slots of a cache; the last, as with the
/// experts of each token; or none. A kernel may count on that.
Shape distinct_over(const TensorValue& tensor) {
  const Integers* indices = indices_in(tensor);
  if (indices == nullptr || tensor.shape.empty()) return {};
  if (are_distinct(*indices, std::ssize(*indices))) return tensor.shape;
  return are_distinct(*indices, tensor.shape.back()) ? Shape{tensor.shape.back()} : Shape();
}

/// Nothing says which size they index, so they come to fit each that they fitted. Their order is kept, and
/// each `run` of them stays distinct.
void scale_indices(Integers& indices, std::int64_t run, const Resizing& resizing) {
  const std::int64_t largest = std::ranges::max(indices);
  std::optional<std::pair<std::int64_t, std::int64_t>> tightest;
  for (const auto& [from, to] : resizing) {
    if (from >= largest && to <= largest && (!tightest || to < tightest->second)) tightest = {from, to};
  }
  if (!tightest) return;
  const auto [from, to] = *tightest;
  const Integers given = indices;
  for (std::int64_t& index : indices) index = index > 0 ? index * to / from : index;
  if (are_distinct(indices, run)) return;
  for (auto start = given.begin(); start != given.end(); start += run) {
    Integers sorted(start, start + run);
    std::ranges::sort(sorted);
    std::transform(
        start, start + run, indices.begin() + (start - given.begin()), [&, room = to](std::int64_t index) {
          return index < 0 ? index : (std::ranges::lower_bound(sorted, index) - sorted.begin()) * room / run;
        });
  }
}

Shape strides_like(const Shape& strides, const Shape& shape) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t d) { return strides[d]; });
  Shape stored = shape;
  for (std::size_t d = 0; d < shape.size(); ++d) stored[d] = strides[d] == 0 ? 1 : shape[d];
  Shape alike = strides_in_order(stored, order);
  for (std::size_t d = 0; d < shape.size(); ++d) alike[d] = strides[d] == 0 ? 0 : alike[d];
  return alike;
}

/// `distinct` is what `distinct_over` gives for it.
void resize(TensorValue& tensor, const Shape& distinct, const Resizing& resizing) {
  const std::int64_t run = element_count(resized(distinct, resizing));
  const Shape from = std::exchange(tensor.shape, resized(tensor.shape, resizing));
  tensor.storage.clear();
  tensor.offset = 0;
  if (tensor.strides) tensor.strides = strides_like(*tensor.strides, tensor.shape);
  if (!tensor.data || element_count(from) == 0) return;
  tensor.data =
      std::visit([&](const auto& numbers) { return Elements(first_elements(numbers, from, tensor.shape)); },
                 *tensor.data);
  if (indices_in(tensor) != nullptr) scale_indices(std::get<Integers>(tensor.data.edit()), run, resizing);
}

}  // namespace

Sizes::Sizes(const OperatorInfo& info, std::vector<Value> values, std::vector<Shape> results)
    : values_(std::move(values)), shapes_(std::move(results)) {
  std::set<std::int64_t> in_tensors;
  std::set<std::int64_t> integers;
  std::set<std::int64_t> rows;
  std::set<std::int64_t> permuted;
  bool has_extents = false;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    for_each_of<std::int64_t>(values_[i], [&](std::int64_t number) { integers.insert(number); });
    for_each_tensor(values_[i], [&](const TensorValue& tensor) {
      shapes_.push_back(tensor.shape);
      in_tensors.insert(tensor.shape.begin(), tensor.shape.end());
      if (!tensor.shape.empty()) rows.insert(tensor.shape.front());
      has_extents = has_extents || is_extent(info.arguments[i], tensor);
      auto& [run, largest] = distinct_.emplace_back(distinct_over(tensor), 0);
      if (run.empty()) return;
      largest = std::ranges::max(*indices_in(tensor));
      // Another argument may be its inverse.
      if (largest + 1 == element_count(run)) permuted.insert(run.begin(), run.end());
    });
  }
  for (const Shape& shape : shapes_) {
    all_.insert(shape.begin(), shape.end());
    if (!shape.empty()) last_.insert(shape.back());
  }
  for (const std::int64_t size : all_) {
    // Offsets and lengths would no longer fit fewer rows, and kernels seldom check that.
    const bool can_be_set = integers.contains(size) ? size > kLargestOption : in_tensors.contains(size);
    if (size > kFewRows && can_be_set && !permuted.contains(size) && !(has_extents && rows.contains(size)))
      free_.insert(size);
  }
}

std::int64_t Sizes::elements(const Resizing& resizing) const {
  std::int64_t count = 0;
  for (const Shape& shape : shapes_) count += std::min(element_count(resized(shape, resizing)), kMaxElements);
  return count;
}

/// The largest of the sizes that are, or are not, of a last dimension, again and again.
void Sizes::halve(Resizing& resizing, bool last, std::int64_t least, std::int64_t goal) const {
  while (elements(resizing) > goal) {
    std::int64_t* largest = nullptr;
    for (auto& [from, to] : resizing) {
      if (last_.contains(from) == last && halved(to) >= least && (largest == nullptr || to > *largest))
        largest = &to;
    }
    if (largest == nullptr) return;
    *largest = halved(*largest);
  }
}

Resizing Sizes::with_room_for_indices(Resizing resizing) const {
  for (const auto& [run, largest] : distinct_) {
    if (run.empty()) continue;
    const std::int64_t count = element_count(resized(run, resizing));
    for (auto& [from, to] : resizing) to = from > largest ? std::min(from, std::max(to, count)) : to;
  }
  return resizing;
}

Resizing Sizes::rows_first(const std::set<std::int64_t>& sizes) const {
  Resizing resizing;
  for (const std::int64_t size : sizes) resizing[size] = size;
  halve(resizing, /*last=*/false, kFewRows - 1, kSmallCall);
  halve(resizing, /*last=*/true, kBlock, kSmallCall);
  halve(resizing, /*last=*/true, kNarrow, kSmallCall);
  resizing = with_room_for_indices(std::move(resizing));
  std::erase_if(resizing, [](const auto& one) { return one.first == one.second; });
  std::set<std::int64_t> taken = all_;
  std::erase_if(taken, [&](std::int64_t size) { return resizing.contains(size); });
  for (auto& [from, to] : resizing) {
    const std::int64_t step = to < kNarrow ? 1 : to / 4;
    while (to < from && !taken.insert(to).second) to = std::min(to + step, from);
  }
  return resizing;
}

Resizing Sizes::in_proportion() const {
  Resizing resizing;
  for (const std::int64_t size : free_) {
    if (size >= kBlock) resizing[size] = size;
  }
  const auto can_be_halved = [](const auto& one) { return one.second > kFewRows; };
  while (!resizing.empty() && elements(resizing) > kSmallCall &&
         std::ranges::all_of(resizing, can_be_halved)) {
    for (auto& [from, to] : resizing) to = halved(to);
  }
  return with_room_for_indices(std::move(resizing));
}

Resizing Sizes::narrowed_for(Resizing smallest, std::int64_t size) const {
  for (const std::int64_t other : free_) smallest.try_emplace(other, other);
  smallest.erase(size);
  halve(smallest, /*last=*/true, kBlock, kHugeCall);
  return smallest;
}

Resizing Sizes::with_long(Resizing smallest, std::int64_t size) const {
  std::int64_t& length = smallest[size] = size;
  while (length > kFewRows && elements(smallest) > kHugeCall) length = halved(length);
  return with_room_for_indices(std::move(smallest));
}

std::vector<Value> Sizes::apply(const Resizing& resizing) const {
  // An integer may also be a count of rows or of elements, or a stride.
  Resizing integers;
  for (const std::int64_t size : all_) integers[size] = resized(size, resizing);
  for (const Shape& shape : shapes_) {
    for (auto middle = shape.begin(); middle != shape.end(); ++middle) {
      for (const Shape& part : {Shape(shape.begin(), middle), Shape(middle, shape.end())})
        integers.try_emplace(element_count(part), element_count(resized(part, resizing)));
    }
  }
  std::vector<Value> values = values_;
  auto distinct = distinct_.begin();
  for (Value& value : values) {
    for_each_tensor(value, [&](TensorValue& tensor) { resize(tensor, (distinct++)->first, resizing); });
    for_each_of<std::int64_t>(value, [&](std::int64_t& number) {
      if (number > kLargestOption) number = resized(number, integers);
    });
  }
  return values;
}

}  // namespace opvet
