#include "checker/dtype/backward.h"

#include <algorithm>
#include <cctype>

#include "checker/dtype/dispatch_observer.h"

namespace opvet {
namespace {

/// Observers are plain functions, so this is where they leave what they saw.
thread_local std::optional<std::string> observed;

std::unique_ptr<at::ObserverContext> note_node(const at::RecordFunction& node) {
  const std::string_view name = node.name();
  observed = name.substr(name.rfind(' ') + 1);
  return nullptr;
}

bool has_odd_tangent(const c10::IValue& value) {
  if (!value.isTensor() || !value.toTensor().defined() || value.toTensor().is_view()) return false;
  const at::Tensor& tangent = value.toTensor()._fw_grad(0);
  return tangent.defined() && tangent.scalar_type() != value.toTensor().scalar_type();
}

std::unique_ptr<at::ObserverContext> note_odd_input(const at::RecordFunction& call) {
  if (!observed && std::ranges::any_of(call.inputs(), has_odd_tangent)) observed.emplace();
  return nullptr;
}

void note_odd_output(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (!observed && std::ranges::any_of(call.outputs(), has_odd_tangent)) observed = call.name();
}

}  // namespace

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
  return reached && raised && !is_refusal(*raised) ? &*raised : nullptr;
}

SlotNumbers slots_to_differentiate(const Case& one, const Sweep& sweep) {
  const Trial& written = *sweep.written().trial;
  const auto is_exact = [](const Trial& trial, const Slot& slot) {
    return !is_inexact(tensor_at(trial.values(), slot).dtype);
  };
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
  return *(marked != nullptr ? marked : &one);
}

Duals try_forward_ad(const Trial& trial, const SlotNumbers& slots) {
  try {
    return run_forward_ad(trial, trial.arguments().fresh(), slots, random_tangents(trial, slots));
  } catch (const std::exception&) {
    return {};  // A formula that raises is autograd/raises.
  }
}

std::string aten_node_that_raises(const Trial& trial, const SlotNumbers& slots) {
  observed.reset();
  const DispatchObserver observer(at::RecordFunctionCallback(note_node), at::RecordScope::BACKWARD_FUNCTION);
  const Backward backward(trial, slots);
  const std::string node = observed.value_or("");
  // Only generated nodes are numbered.
  const bool generated = !node.empty() && std::isdigit(static_cast<unsigned char>(node.back())) != 0;
  return backward.raised && generated ? node : "";
}

std::string aten_source_of_odd_tangent(const Trial& trial, const SlotNumbers& slots) {
  observed.reset();
  const DispatchObserver observer(
      at::RecordFunctionCallback(note_odd_input, note_odd_output).needsInputs(true).needsOutputs(true));
  try_forward_ad(trial, slots);
  return observed && observed->starts_with("aten::") ? *observed : "";
}

}  // namespace opvet
