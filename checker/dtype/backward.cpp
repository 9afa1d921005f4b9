#include "checker/dtype/backward.h"

#include "checker/dtype/wording.h"

namespace opvet {

Backward::Backward(const Trial& trial, const SlotNumbers& slots, bool with_location) {
  if (slots.empty()) return;
  try {
    const Graph graph = record_graph(trial, trial.arguments().fresh(), slots);
    if (graph.differentiable.empty()) return;
    const Tensors incoming = random_gradients(trial, graph);
    reached = true;
    leaves = graph.leaves;
    grads = gradients(trial, graph, incoming);
  } catch (...) {
    raised = describe_exception(with_location);
  }
}

const Raised* Backward::breakage() const {
  return reached && raised && !raised->not_implemented && !is_refusal(raised->message) ? &*raised : nullptr;
}

SlotNumbers slots_to_differentiate(const Case& one, const Sweep& sweep) {
  const Trial& written = *sweep.written().trial;
  const auto is_exact = [](const Trial& trial, const Slot& slot) { return !is_inexact(tensor_at(trial.values(), slot).dtype); };
  if (std::ranges::all_of(written.slots(), [&](const Slot& slot) { return is_exact(written, slot); })) {
    return one.trial->differentiated();
  }
  SlotNumbers slots = written.differentiated();
  std::erase_if(slots, [&](std::size_t slot) { return is_exact(*one.trial, written.slots()[slot]); });
  return slots;
}

const Case& with_grad_marked(const Case& one, const SlotNumbers& slots, Sweep& sweep) {
  const Trial& trial = *one.trial;
  std::vector<Value> values = trial.values();
  for (const std::size_t slot : slots) tensor_at(values, trial.slots()[slot]).requires_grad = true;
  const Case* marked = sweep.extra(one.change, std::move(values), trial.call().context);
  return marked != nullptr ? *marked : one;
}

}  // namespace opvet
