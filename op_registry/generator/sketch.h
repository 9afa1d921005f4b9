// A sketch is a call without its tensors' data. Guessing edits sketches, and fills them in to try them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "op_registry/draw.h"
#include "op_registry/generator/fill.h"
#include "op_registry/generator/roles.h"

namespace opvet {

/// One argument. The fill and the arrangement apply to each of its tensors.
struct Part {
  const Parameter* parameter = nullptr;
  Role role = Role::Unknown;
  Value value;
  Filling fill = Filling::Any;
  Arrangement arrangement = Arrangement::Contiguous;

  const Type& type() const { return parameter->type; }
  bool is(TypeKind kind) const { return parameter->type.kind == kind; }
  bool absent() const { return value.is<None>(); }
  bool operator==(const Part&) const = default;
};

using Sketch = std::vector<Part>;

/// The size of every dimension in a first guess. Equal sizes satisfy most constraints before they are known.
inline constexpr std::int64_t kFirstSize = 2;

/// Calls `visit(part, tensor)` on the tensors of a sketch, const or not, less those that the operator sizes.
template <class S, class F>
void for_each_input(S& sketch, F&& visit) {
  for (auto& part : sketch) {
    if (part.role == Role::Resized) continue;
    for_each_tensor(part.value, [&](auto& tensor) { visit(part, tensor); });
  }
}

std::vector<TensorValue*> inputs_of(Sketch& sketch);

/// The tensor that the others follow: the first of the highest rank, a floating one if there is any.
const TensorValue* primary_of(const Sketch& sketch);

/// The primary tensor's, or a first guess at a shape if there is none.
Shape primary_shape(const Sketch& sketch);

/// Adds or removes leading dimensions.
void set_rank(Shape& shape, std::int64_t rank);

/// Changes the part's dtype, and its fill if integers in its place would be indices.
void set_dtype(Part& part, Dtype dtype, bool index_like);

Value integers(const Shape& values);

/// Equal for equal sketches of one operator.
std::string key_of(const Sketch& sketch);

/// The guessed call. Nothing if a tensor is too large, or holds indices into something empty.
std::optional<Call> fill_in(const OperatorInfo& info, const Sketch& sketch, Chooser& chooser, Reach reach,
                            std::int64_t most_elements = kMaxDrawnElements);

}  // namespace opvet
