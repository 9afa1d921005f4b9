#include "op_registry/generator/first_guess.h"

#include <algorithm>

#include "op_registry/generator/vocabulary.h"

namespace opvet {
namespace {

bool named(const Part& part, std::string_view words) {
  return any_among(words_of(part.parameter->name), words);
}

TensorValue guess_tensor(const Sketch& sketch, const Part& part) {
  const TensorValue* primary = primary_of(sketch);
  TensorValue tensor;
  // Optional tensors are added to a call that works, and follow it.
  tensor.shape = part.type().optional ? primary_shape(sketch) : Shape(2, kFirstSize);
  if (primary != nullptr && is_inexact(primary->dtype)) tensor.dtype = primary->dtype;
  switch (part.role) {
    case Role::Index:
    case Role::Lengths:
      return {.dtype = Dtype::Int64, .shape = part.parameter->written ? tensor.shape : Shape{kFirstSize}};
    case Role::Offsets: return {.dtype = Dtype::Int64, .shape = {kFirstSize + 1}};
    case Role::Mask: tensor.dtype = Dtype::Bool; break;
    case Role::Channel:
    case Role::Scale: tensor.shape = {tensor.shape.empty() ? 1 : tensor.shape.back()}; break;
    case Role::Boxes: tensor.shape = {kFirstSize, named(part, "rois") ? 5 : 4}; break;
    case Role::Resized:
      tensor.shape = {0};
      if (named(part, "indices")) tensor.dtype = Dtype::Int64;
      break;
    default: break;
  }
  return tensor;
}

Filling fill_for(const Part& part) {
  switch (part.role) {
    case Role::Index: return Filling::Index;
    case Role::Offsets: return Filling::Offsets;
    case Role::Lengths: return Filling::Lengths;
    case Role::Scale: return Filling::Positive;
    case Role::Boxes: return Filling::Boxes;
    default: break;
  }
  if (!part.is(TypeKind::Tensor)) return Filling::Any;
  if (named(part, "p prob probs probabilities") && !named(part, "log")) return Filling::Unit;
  return named(part, "std sq sqs sums steps count rate lr tol atol rtol rcond") ? Filling::Positive
                                                                                : Filling::Any;
}

std::int64_t guess_integer(const Sketch& sketch, std::size_t argument) {
  switch (sketch[argument].role) {
    case Role::Dim:
      // Two dims of one call seldom may be the same.
      return std::count_if(sketch.begin(), sketch.begin() + static_cast<std::ptrdiff_t>(argument),
                           [](const Part& part) { return part.role == Role::Dim && !part.type().list; });
    case Role::Size: return kFirstSize;
    case Role::High: return 3;
    case Role::Padding:
    case Role::Shift:
    case Role::Choice:
    case Role::Low: return 0;
    default: return 1;
  }
}

double guess_float(const Sketch& sketch, std::size_t argument) {
  switch (sketch[argument].role) {
    case Role::Epsilon: return 1e-5;
    case Role::Dropout: return 0;
    case Role::Low: return -0.5;
    case Role::High: return 0.75;
    default: return 0.5;
  }
}

Value guess_list(const Sketch& sketch, std::size_t argument) {
  const Part& part = sketch[argument];
  const Value element = guess_element(sketch, argument);
  if (part.type().length > 0) {
    List list(part.type().length, element);
    if (part.role == Role::Dim && list.size() == 2) list[1] = std::int64_t{1};
    return list;
  }
  if (part.is(TypeKind::Int)) {
    const Shape shape = primary_shape(sketch);
    if (named(part, "normalized") && !shape.empty()) return integers({shape.back()});
    if (part.role == Role::Size && named(part, "size sizes shape")) return integers(shape);
    if (part.role == Role::Dim) return List{element};
  }
  return List(part.type().optional_elements ? 1 : 2, element);
}

}  // namespace

Value guess_element(const Sketch& sketch, std::size_t argument) {
  const Part& part = sketch[argument];
  switch (part.type().kind) {
    case TypeKind::Any:
    case TypeKind::Tensor: return guess_tensor(sketch, part);
    case TypeKind::Int: return guess_integer(sketch, argument);
    case TypeKind::Float: return guess_float(sketch, argument);
    case TypeKind::Scalar:
      return part.role == Role::Unknown ? Value(std::int64_t{2}) : Value(guess_float(sketch, argument));
    case TypeKind::Complex: return std::complex<double>(0.5, 0.25);
    case TypeKind::Bool: return part.type().list || named(part, "train training");
    case TypeKind::String: return vocabulary_for(part.parameter->name).front();
    case TypeKind::Dtype: return Dtype::Float32;
    case TypeKind::Device: return Device{"cpu"};
    case TypeKind::Layout: return Layout::Strided;
    case TypeKind::MemoryFormat: return MemoryFormat::Contiguous;
    case TypeKind::Generator:
    case TypeKind::Other: break;
  }
  return None{};
}

void guess_argument(Sketch& sketch, std::size_t argument) {
  Part& part = sketch[argument];
  if (part.is(TypeKind::Other) || part.is(TypeKind::Generator)) return;
  part.value = part.type().list ? guess_list(sketch, argument) : guess_element(sketch, argument);
  part.fill = fill_for(part);
}

Sketch with_optional_tensors(Sketch sketch) {
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    if (sketch[i].is(TypeKind::Tensor) && sketch[i].absent()) guess_argument(sketch, i);
  }
  return sketch;
}

Sketch first_guess(const OperatorInfo& info) {
  Sketch sketch;
  for (const Parameter& parameter : info.arguments) {
    sketch.push_back({&parameter, role_of(info, parameter), parameter.default_value.value_or(None{})});
  }
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    if (!sketch[i].parameter->default_value && !sketch[i].type().optional) guess_argument(sketch, i);
  }
  // A weight that comes first is a table or a matrix, not a vector over channels.
  if (!sketch.empty() && (sketch[0].role == Role::Channel || sketch[0].role == Role::Scale)) {
    for_each_tensor(sketch[0].value, [](TensorValue& tensor) { set_rank(tensor.shape, 2); });
  }
  return sketch;
}

}  // namespace opvet
