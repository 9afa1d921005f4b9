#include "checker/run/transformed.h"

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/functorch/DynamicLayer.h>
#include <c10/util/ScopeExit.h>

namespace opvet {
namespace {

namespace functional = at::functionalization::impl;
namespace functorch = at::functorch;

Outputs invoke_on(const Trial& trial, const Tensors& tensors) {
  torch::jit::Stack stack = trial.arguments().stack(tensors);
  trial.subject().invoke(stack);
  return collect_outputs(stack, {}, {});
}

at::Tensor without_functional(const at::Tensor& tensor) {
  if (!tensor.defined() || !functional::isFunctionalTensor(tensor)) return tensor;
  functional::sync(tensor);
  return functional::from_functional_tensor(tensor);
}

at::Tensor with_batch_first(const at::Tensor& tensor, std::int64_t level, std::int64_t size) {
  if (!tensor.defined()) return tensor;
  const functorch::BatchedTensorImpl* batched = functorch::maybeGetBatchedImpl(tensor);
  if (batched != nullptr && batched->level() == level) return batched->value().movedim(batched->bdim(), 0);
  Shape sizes = tensor.sizes().vec();
  sizes.insert(sizes.begin(), size);
  return tensor.expand(sizes);
}

}  // namespace

TensorFunction function_of(const Trial& trial) {
  return [&trial](const Tensors& tensors) { return invoke_on(trial, tensors).tensors; };
}

Subject transformed(const Trial& trial, Transform transform) {
  Subject subject = trial.subject();
  subject.invoke = [&trial, &eager = trial.expected(),
                    transform = std::move(transform)](torch::jit::Stack& stack) {
    const Tensors inputs = tensors_in(stack, trial.slots());
    std::vector<c10::IValue> others = eager.others;
    const TensorFunction function = [&](const Tensors& tensors) {
      const Outputs outputs = invoke_on(trial, tensors);
      for (std::size_t i = 0; i < std::min(others.size(), outputs.others.size()); ++i) {
        if (outputs.others[i].tagKind() == others[i].tagKind()) others[i] = outputs.others[i];
      }
      return outputs.tensors;
    };
    Tensors results = transform(function, inputs);
    // A transform may hand back a written argument as another tensor.
    for (std::size_t i = 0; i < std::min(results.size(), eager.places.size()); ++i) {
      if (eager.places[i].slot >= 0) results[i] = inputs[static_cast<std::size_t>(eager.places[i].slot)];
    }
    stack.assign(results.begin(), results.end());
    stack.insert(stack.end(), others.begin(), others.end());
  };
  return subject;
}

Tensors functionalized(const TensorFunction& function, const Tensors& inputs) {
  const at::functionalization::impl::FunctionalizationReapplyViewsGuard views(true);
  const Tensors wrapped = functional::to_functional_tensor(inputs);
  Tensors results;
  {
    const c10::impl::IncludeDispatchKeyGuard factories_too(c10::DispatchKey::Functionalize);
    results = function(wrapped);
  }
  // A view of an input must not follow the writes below.
  for (at::Tensor& result : results) result = result.defined() ? without_functional(result).clone() : result;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const at::Tensor last = without_functional(wrapped[i]);
    if (!last.is_same(inputs[i])) inputs[i].set_(last.clone().to(inputs[i].scalar_type()));
  }
  return results;
}

Tensors vmapped(const TensorFunction& function, const Tensors& inputs, const BatchDimensions& dimensions) {
  Tensors arguments = inputs;
  std::int64_t size = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!dimensions[i]) continue;
    size = inputs[i].size(0);
    arguments[i] = inputs[i].movedim(0, *dimensions[i]);
  }
  const std::int64_t level = functorch::initAndPushDynamicLayer(
      functorch::TransformType::Vmap, c10::SymInt(size), functorch::RandomnessType::Error);
  Tensors results;
  {
    const auto leaver = c10::make_scope_exit([] { functorch::popDynamicLayerAndDeleteMetadata(); });
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (dimensions[i]) arguments[i] = functorch::addBatchDim(arguments[i], *dimensions[i], level);
    }
    results = function(arguments);
  }
  for (at::Tensor& result : results) result = with_batch_first(result, level, size);
  return results;
}

}  // namespace opvet
