#include "checker/run/execute.h"

#include <algorithm>

namespace opvet {
namespace {

void point_at(c10::Device device, const Trial& trial, torch::jit::Stack& stack) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const bool left_out =
        trial.slots().empty() && stack[i].isNone() && trial.info().arguments[i].type.kind == TypeKind::Device;
    if (left_out || (stack[i].isDevice() && stack[i].toDevice().is_cpu())) stack[i] = device;
  }
}

const Subject& subject_of(const Trial& trial, const Target& target) {
  return target.subject != nullptr ? *target.subject : trial.subject();
}

torch::jit::Stack stack_for(const Trial& trial, const Tensors& tensors, const Target& target) {
  torch::jit::Stack stack = trial.arguments().stack(tensors);
  if (target.device) point_at(*target.device, trial, stack);
  if (target.subject != nullptr) {
    stack.resize(target.inputs);
    stack.insert(stack.end(), target.outs.begin(), target.outs.end());
  }
  return stack;
}

Outputs outputs_in(const torch::jit::Stack& stack, const Trial& trial, const Tensors& tensors,
                   const Target& target) {
  return target.subject != nullptr ? collect_outputs(stack, {}, {})
                                   : collect_outputs(stack, trial.slots(), tensors);
}

bool borrows_from(const at::Tensor& output, const Tensors& inputs) {
  if (output.storage().resizable()) return false;
  const auto address = [](const at::Tensor& one) {
    return reinterpret_cast<std::uintptr_t>(one.storage().data());
  };
  return std::ranges::any_of(inputs, [&](const at::Tensor& input) {
    return is_dense(input) && !output.is_alias_of(input) &&
           address(output) - address(input) < input.storage().nbytes();
  });
}

}  // namespace

Attempt<Outputs> execute(const Trial& trial, Tensors tensors, const Target& target) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (trial.slots()[i].written && tensors[i].requires_grad() && tensors[i].is_leaf())
      tensors[i] = tensors[i].clone();
  }
  if (const auto device = trial.subject().device; device && !target.device) {
    return attempt(trial, [&] {
      const Transfer transfer(tensors, *device);
      Target there = target;
      there.device = device;
      there.outs = Transfer(target.outs, *device).tensors();
      torch::jit::Stack stack = stack_for(trial, transfer.tensors(), there);
      subject_of(trial, there).invoke(stack);
      return transfer.back(outputs_in(stack, trial, transfer.tensors(), there));
    });
  }
  torch::jit::Stack stack = stack_for(trial, tensors, target);
  const auto done = attempt(trial, [&] {
    subject_of(trial, target).invoke(stack);
    return true;
  });
  if (!done) return done.raised();
  return outputs_in(stack, trial, tensors, target);
}

Attempt<Outputs> execute(const Trial& trial) {
  const Tensors inputs = trial.arguments().fresh();
  Attempt<Outputs> outputs = execute(trial, inputs);
  if (!outputs) return outputs;
  // A result made by `from_blob` may point into an input without keeping it alive.
  for (at::Tensor& output : outputs->tensors) {
    if (is_dense(output) && borrows_from(output, inputs)) output = output.clone();
  }
  return outputs;
}

bool can_change_device(const Trial& trial) {
  return !trial.slots().empty() || std::ranges::any_of(trial.info().arguments, [](const Parameter& argument) {
    return argument.type.kind == TypeKind::Device;
  });
}

}  // namespace opvet
