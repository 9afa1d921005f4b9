#include "checker/derivatives/first_derivative.h"

#include <ATen/functorch/DynamicLayer.h>
#include <ATen/functorch/TensorWrapper.h>
#include <ATen/ops/_make_dual.h>
#include <ATen/ops/_unpack_dual.h>
#include <ATen/ops/real.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/forward_grad.h>

#include "op_registry/binding.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

template <class T>
T or_throw(Attempt<T> attempt) {
  if (!attempt) throw std::runtime_error(attempt.raised().text);
  return std::move(*attempt);
}

/// Those of the differentiated outputs that can take a gradient of a call's making.
Indices dense_outputs(const Trial& trial) {
  Indices outputs = derivatives(trial).outputs();
  std::erase_if(outputs, [&](std::size_t output) {
    return output >= trial.expected().tensors.size() || !is_dense(trial.expected().tensors[output]);
  });
  return outputs;
}

Tensors incoming_for(const Trial& trial) {
  Tensors incoming;
  for (const std::size_t output : dense_outputs(trial))
    incoming.push_back(random_gradient(trial.expected().tensors[output], trial.seed(), output));
  return incoming;
}

Attempt<Graph> record_backward(const Trial& trial, const Tensors& tensors, const Tensors& incoming) {
  Attempt<Graph> graph = record_graph(trial, tensors, derivatives(trial).slots());
  if (!graph) return graph;
  graph->differentiable = dense_outputs(trial);
  return record_gradients(trial, *graph, incoming);
}

/// Forward AD has one level. Within it, a second takes one of functorch's.
Tensors nested_tangents(const Trial& trial, Tensors tensors) {
  namespace functorch = at::functorch;
  const bool is_outermost = torch::autograd::ForwardADLevel::try_get_by_idx(0) == nullptr;
  if (is_outermost) torch::autograd::forward_ad::enter_dual_level();
  const std::int64_t level = functorch::initAndPushDynamicLayer(functorch::TransformType::Jvp, {}, {}, {},
                                                                /*prev_fwd_grad_mode=*/true);
  const auto leaver = c10::make_scope_exit([&] {
    functorch::popDynamicLayerAndDeleteMetadata();
    if (is_outermost) torch::autograd::forward_ad::exit_dual_level(0);
  });
  const Indices& slots = derivatives(trial).slots();
  for (std::size_t slot = 0; slot < tensors.size(); ++slot) {
    if (trial.slots()[slot].written) tensors[slot] = tensors[slot].clone();
  }
  const Tensors directions = random_tangents(trial, slots);
  for (std::size_t i = 0; i < slots.size(); ++i)
    tensors[slots[i]] = at::_make_dual(tensors[slots[i]], directions[i], 0);
  const Outputs outputs = or_throw(execute(trial, tensors));
  Tensors tangents;
  for (const std::size_t output : dense_outputs(trial)) {
    const at::Tensor tangent = std::get<1>(at::_unpack_dual(outputs.tensors.at(output), 0));
    const functorch::TensorWrapper* wrapper =
        tangent.defined() ? functorch::maybeGetTensorWrapper(tangent) : nullptr;
    tangents.push_back(wrapper != nullptr && wrapper->level() == level ? wrapper->value() : tangent);
  }
  return tangents;
}

/// Each result plus zero times every input.
torch::jit::Stack anchored(const Tensors& results, const Tensors& inputs) {
  at::Tensor zero;
  for (const at::Tensor& input : inputs) {
    if (!is_dense(input)) continue;
    const at::Tensor term = at::real(input).sum().mul(0);
    zero = zero.defined() ? zero.add(term) : term;
  }
  torch::jit::Stack stack;
  for (const at::Tensor& result : results)
    stack.emplace_back(is_dense(result) && zero.defined() ? result.add(zero.to(result.scalar_type()))
                                                          : result);
  return stack;
}

}  // namespace

Attempt<Graph> record_backward(const Trial& trial) {
  return record_backward(trial, trial.arguments().fresh(), incoming_for(trial));
}

FirstDerivative::FirstDerivative(const Trial& precise, Mode mode)
    : subject_{.info = precise.info(), .claims = precise.subject().claims}, monitor_(precise.monitor()) {
  subject_.claims.outputs.clear();
  for (Parameter& argument : subject_.info.arguments) argument.written = false;
  std::vector<Value> values = precise.values();
  const Indices outputs = dense_outputs(precise);
  const Tensors incoming = mode == Mode::Backward ? incoming_for(precise) : Tensors();
  for (std::size_t i = 0; i < incoming.size(); ++i) {
    subject_.info.arguments.push_back(
        {.name = "grad of " + output_name(precise.expected().places[outputs[i]], precise.slots()),
         .type = {.kind = TypeKind::Tensor, .text = "Tensor"},
         .keyword_only = true});
    std::get<TensorValue>(values.emplace_back(from_tensor(incoming[i]))).requires_grad = true;
  }
  subject_.invoke = [&precise, mode](torch::jit::Stack& stack) {
    const Tensors tensors = tensors_in(stack, precise.slots());
    Tensors given;
    for (std::size_t i = precise.values().size(); i < stack.size(); ++i) given.push_back(stack[i].toTensor());
    Tensors inputs = given;
    for (const std::size_t slot : derivatives(precise).slots()) inputs.push_back(tensors[slot]);
    stack =
        anchored(mode == Mode::Forward ? nested_tangents(precise, tensors)
                                       : or_throw(record_backward(precise, tensors, given)).outputs.tensors,
                 inputs);
  };
  Call call = make_call(subject_.info, std::move(values), precise.call().origin, precise.call().context);
  trial_.emplace(subject_, std::move(call), precise.settings(), monitor_);
}

}  // namespace opvet
