#include "checker/checks/composite/procedure.h"

#include "subclass_wrapper/wrapper.h"

namespace opvet {
namespace {

bool may_be_resized(const OperatorInfo& info, const Slot& slot) {
  return slot.written && (info.arguments[slot.argument].keyword_only || info.has_tag("inplace_view") ||
                          slot.name.starts_with("out") || slot.name.starts_with("result"));
}

}  // namespace

at::Tensor ChosenTensors::as_chosen(const at::Tensor& tensor) {
  if (!why_unwrappable(tensor).empty() || choice_.at(next_++) == '0') return tensor;
  return wrapped_.emplace_back(wrap(tensor));
}

Tensors ChosenTensors::inputs(const Trial& trial) {
  Tensors tensors = trial.arguments().fresh();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = as_chosen(tensors[i]);
    if (may_be_resized(trial.info(), trial.slots()[i])) watch_.allow_resize(tensors[i]);
  }
  return tensors;
}

Tensors ChosenTensors::copies(const Tensors& tensors) {
  Tensors chosen;
  chosen.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) chosen.push_back(as_chosen(fresh_copy(tensor)));
  return chosen;
}

void ChosenTensors::verify() const {
  for (const at::Tensor& tensor : wrapped_) unwrap(tensor);
}

Procedure::Procedure(const Trial& trial) : trial(trial) {
  for (std::size_t i = 0; i < trial.slots().size(); ++i) {
    const Slot& slot = trial.slots()[i];
    add_candidate(trial.arguments().originals()[i], slot.name,
                  slot.written ? Candidate::Use::Written : Candidate::Use::Read);
  }
}

void Procedure::add_candidate(const at::Tensor& tensor, std::string name, Candidate::Use use) {
  if (why_unwrappable(tensor).empty()) candidates.push_back({std::move(name), use});
}

}  // namespace opvet
