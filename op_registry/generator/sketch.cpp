#include "op_registry/generator/sketch.h"

#include <algorithm>
#include <utility>

#include "model/call_codec.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

bool holds_positions(Filling fill) { return fill >= Filling::Index && fill <= Filling::Parts; }

std::optional<std::int64_t> dim_argument(const Sketch& sketch) {
  for (const Part& part : sketch) {
    if (const auto* dim = part.value.get_if<std::int64_t>(); dim != nullptr && part.role == Role::Dim)
      return *dim;
  }
  return std::nullopt;
}

/// Which size an index runs over is unknown, so it stays below all that it might: those along the `dim`
/// argument if there is one, and otherwise every size of every tensor that holds no positions itself.
Extent extent_of(const Sketch& sketch) {
  const std::optional<std::int64_t> dim = dim_argument(sketch);
  std::optional<Extent> extent;
  for_each_input(sketch, [&](const Part& part, const TensorValue& tensor) {
    if (holds_positions(part.fill) && !is_inexact(tensor.dtype)) return;
    const std::int64_t rank = std::ssize(tensor.shape);
    if (rank == 0 || (extent && tensor.shape == Shape{1})) return;
    const bool along = dim && *dim >= -rank && *dim < rank;
    const std::int64_t total = tensor.shape[along ? (*dim + rank) % rank : 0];
    if (!extent) extent = Extent{total, total};
    extent->bound = std::min(extent->bound, along ? total : std::ranges::min(tensor.shape));
  });
  const TensorValue* primary = primary_of(sketch);
  const std::int64_t otherwise = primary != nullptr && is_inexact(primary->dtype) ? 1 : kFirstSize;
  return extent.value_or(Extent{otherwise, otherwise});
}

bool is_too_large(const Shape& shape, std::int64_t most_elements) {
  std::int64_t elements = 1;
  return std::ranges::any_of(shape, [&](std::int64_t size) {
    elements *= std::clamp<std::int64_t>(size, 1, 2 * most_elements);
    return size < 0 || elements > most_elements;
  });
}

}  // namespace

std::vector<TensorValue*> inputs_of(Sketch& sketch) {
  std::vector<TensorValue*> tensors;
  for_each_input(sketch, [&](Part&, TensorValue& tensor) { tensors.push_back(&tensor); });
  return tensors;
}

const TensorValue* primary_of(const Sketch& sketch) {
  const auto standing = [](const TensorValue& tensor) {
    return std::pair(is_inexact(tensor.dtype), tensor.shape.size());
  };
  const TensorValue* primary = nullptr;
  for_each_input(sketch, [&](const Part&, const TensorValue& tensor) {
    if (primary == nullptr || standing(tensor) > standing(*primary)) primary = &tensor;
  });
  return primary;
}

Shape primary_shape(const Sketch& sketch) {
  const TensorValue* primary = primary_of(sketch);
  return primary == nullptr ? Shape(2, kFirstSize) : primary->shape;
}

void set_rank(Shape& shape, std::int64_t rank) {
  const std::int64_t extra = std::max<std::int64_t>(rank, 0) - std::ssize(shape);
  if (extra > 0) shape.insert(shape.begin(), extra, kFirstSize);
  if (extra < 0) shape.erase(shape.begin(), shape.begin() - extra);
}

void set_dtype(Part& part, Dtype dtype, bool index_like) {
  for_each_tensor(part.value, [&](TensorValue& tensor) { tensor.dtype = dtype; });
  if (!index_like) return;
  if (kind_of(dtype) != DtypeKind::Integer) {
    if (holds_positions(part.fill)) part.fill = Filling::Any;
  } else if (part.fill == Filling::Any) {
    part.fill = Filling::Index;
  }
}

Value integers(const Shape& values) { return List(values.begin(), values.end()); }

std::string key_of(const Sketch& sketch) {
  std::string key;
  for (const Part& part : sketch) {
    encode(part.value, key);
    key += static_cast<char>(part.fill);
    key += static_cast<char>(part.arrangement);
  }
  return key;
}

std::optional<Call> fill_in(const OperatorInfo& info, const Sketch& sketch, Chooser& chooser, Reach reach,
                            std::int64_t most_elements) {
  const Extent extent = extent_of(sketch);
  std::vector<Value> values;
  values.reserve(sketch.size());
  bool possible = true;
  for (const Part& part : sketch) {
    // An absent tensor takes its answers too, so that the later ones keep theirs.
    if (part.is(TypeKind::Tensor) && part.absent()) draw_elements(chooser, reach, Dtype::Float32, 0);
    for_each_tensor(values.emplace_back(part.value), [&](TensorValue& tensor) {
      const bool indexes =
          (part.fill == Filling::Index || part.fill == Filling::Sorted || part.fill == Filling::Lengths) &&
          !is_inexact(tensor.dtype);
      possible = possible && !is_too_large(tensor.shape, most_elements) &&
                 (!indexes || extent.bound > 0 || element_count(tensor.shape) == 0);
      if (!possible) return;
      tensor.data = draw_fill(chooser, reach, tensor, part.fill, extent);
      arrange(tensor, part.arrangement);
    });
  }
  if (!possible) return std::nullopt;
  return make_call(info, std::move(values), Origin::Guessed);
}

}  // namespace opvet
