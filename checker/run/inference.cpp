#include "checker/run/inference.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>

#include "checker/run/execute.h"
#include "checker/run/interpreter.h"
#include "checker/run/sealed_memory.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Answer = Inference::Answer;

Attempt<ResultForms> run_meta(const Trial& trial) {
  Tensors tensors;
  for (const at::Tensor& tensor : trial.arguments().originals()) tensors.push_back(to_meta(tensor));
  // A kernel that serves every device may have been written with only CPU in mind.
  std::optional<SealedMemory> sealed;
  if (!trial.info().has_kernel("Meta") && !trial.info().is_aten()) sealed.emplace(tensors);
  const Attempt<Outputs> outputs = execute(trial, tensors, {.device = c10::kMeta});
  if (!outputs) return outputs.raised();
  return forms_of(*outputs, trial.info());
}

Inference interpret(const OperatorInfo& info, Attempt<ResultForms> forms) {
  if (forms) return {.forms = std::move(*forms)};
  Inference inference{.answer = Answer::Rejected, .raised = forms.raised()};
  if (is_about(inference.raised, Topic::NeedsMemory)) {
    inference.answer = Answer::ReadsMemory;
  } else if (is_about(inference.raised, Topic::NeedsValues)) {
    inference.answer = Answer::DataDependent;
  } else if (is_about(inference.raised, Topic::NoMetaKernel)) {
    inference.lacking = operator_named_in(inference.raised);
    const OperatorInfo* lacking = find_operator(inference.lacking);
    const bool by_nature =
        is_tagged_data_dependent(info) || (lacking != nullptr && is_tagged_data_dependent(*lacking));
    inference.answer = by_nature ? Answer::DataDependent : Answer::Missing;
  }
  return inference;
}

}  // namespace

at::Tensor to_meta(const at::Tensor& tensor) {
  const auto extent = static_cast<std::int64_t>(tensor.storage().nbytes() / tensor.itemsize());
  at::Tensor meta(at::detail::empty_meta({extent}, tensor.scalar_type()));
  meta.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    tensor.storage_offset());
  meta._set_conj(tensor.is_conj());
  meta._set_neg(tensor.is_neg());
  return meta;
}

bool is_tagged_data_dependent(const OperatorInfo& info) {
  return info.has_tag("dynamic_output_shape") || info.has_tag("data_dependent_output");
}

std::optional<Inference> infer_by_fake(const Trial& trial) {
  const auto runner = interpreter().infer;
  if (runner == nullptr) return std::nullopt;
  const torch::jit::Stack arguments = trial.arguments().stack(trial.arguments().fresh());
  Inference inference =
      interpret(trial.info(), attempt(trial, [&] { return runner(trial.subject(), arguments); }));
  inference.by_fake = true;
  return inference;
}

bool can_infer(const Trial& trial) {
  return can_change_device(trial) && std::ranges::all_of(trial.arguments().originals(), is_dense);
}

Inference infer(const Trial& trial) {
  Inference by_meta = interpret(trial.info(), run_meta(trial));
  // A kernel that reads memory can crash on fake tensors, and one that rejects a bad call has answered.
  if (by_meta.inferred() || by_meta.answer == Answer::ReadsMemory || !trial.accepted()) return by_meta;
  std::optional<Inference> by_fake = infer_by_fake(trial);
  if (!by_fake) return by_meta;
  // A fake kernel that asks for `get_ctx()` gets past that line only under the fake runner.
  const bool got_further = by_fake->answer == Answer::Rejected && by_meta.answer == Answer::DataDependent &&
                           !trial.subject().is_traced_through();
  const bool tells_more = by_fake->inferred() || by_fake->answer == Answer::DataDependent || got_further;
  return tells_more ? std::move(*by_fake) : std::move(by_meta);
}

}  // namespace opvet
