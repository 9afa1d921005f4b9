#include "checker/run/outputs.h"

#include <fmt/format.h>

#include <algorithm>

namespace opvet {
namespace {

void flatten(const c10::IValue& value, int result, int element, Outputs& outputs) {
  if (value.isList() || value.isTuple()) {
    int index = 0;
    for (const c10::IValue& item :
         value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
      flatten(item, result, index++, outputs);
    }
  } else if (value.isTensor() || value.isNone()) {
    outputs.tensors.push_back(value.isTensor() ? value.toTensor() : at::Tensor());
    outputs.places.push_back({result, element});
  } else {
    outputs.others.push_back(value);
  }
}

}  // namespace

Outputs collect_outputs(const torch::jit::Stack& results, const std::vector<Slot>& slots,
                        const Tensors& inputs) {
  Outputs outputs;
  for (int result = 0; const c10::IValue& value : results) flatten(value, result++, -1, outputs);
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    // A Module's buffers are its own business, and its reference need not have them.
    if (!slots[slot].written || slots[slot].is_held) continue;
    const auto returned = std::ranges::find_if(
        outputs.tensors, [&](const at::Tensor& tensor) { return tensor.is_same(inputs[slot]); });
    const auto index = static_cast<std::size_t>(returned - outputs.tensors.begin());
    if (index == outputs.tensors.size()) {
      outputs.tensors.push_back(inputs[slot]);
      outputs.places.emplace_back();
    }
    outputs.places[index].slot = static_cast<int>(slot);
  }
  return outputs;
}

Outputs copy_of(Outputs outputs) {
  for (at::Tensor& tensor : outputs.tensors) {
    if (is_dense(tensor) && !tensor._is_zerotensor()) tensor = fresh_copy(tensor);
  }
  return outputs;
}

std::string output_name(const Outputs::Place& place, const std::vector<Slot>& slots) {
  if (place.kind != Outputs::Kind::Result) {
    const bool named = place.result >= 0 || place.slot >= 0;
    return fmt::format(
        "{} of {}",
        place.kind == Outputs::Kind::Tangent    ? "tangent"
        : place.kind == Outputs::Kind::Gradient ? "gradient"
                                                : "second gradient",
        named ? output_name({place.result, place.element, place.slot}, slots) : "an incoming gradient");
  }
  if (place.result < 0) return slots.at(static_cast<std::size_t>(place.slot)).name;
  if (place.element < 0) return fmt::format("output {}", place.result);
  return fmt::format("output {}[{}]", place.result, place.element);
}

const OutputClaims& output_claims(const Subject& subject, const Outputs::Place& place) {
  static const OutputClaims kNone;
  const auto index = static_cast<std::size_t>(place.result);
  const bool claimed =
      place.kind == Outputs::Kind::Result && place.result >= 0 && index < subject.claims.outputs.size();
  return claimed ? subject.claims.outputs[index] : kNone;
}

std::string without_element(std::string name) { return name.erase(std::min(name.find('['), name.size())); }

}  // namespace opvet
