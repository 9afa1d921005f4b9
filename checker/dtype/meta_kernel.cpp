#include "checker/dtype/meta_kernel.h"

#include <ATen/EmptyTensor.h>

#include <atomic>

#include "checker/core/execution_scope.h"
#include "checker/core/wording.h"
#include "checker/dtype/forms.h"
#include "checker/dtype/sealed_memory.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Answer = Inference::Answer;

/// ATen sends devices that it doesn't know to operators that exist only to be overridden.
constexpr std::string_view kStub = "_overrideable not implemented";

std::atomic<FakeRunner> fake_runner = nullptr;

at::Tensor to_meta(const at::Tensor& tensor) {
  const auto extent = static_cast<std::int64_t>(tensor.storage().nbytes() / tensor.itemsize());
  at::Tensor meta(at::detail::empty_meta({extent}, tensor.scalar_type()));
  meta.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    tensor.storage_offset());
  meta._set_conj(tensor.is_conj());
  meta._set_neg(tensor.is_neg());
  return meta;
}

ResultForms run_meta(const Trial& trial) {
  Tensors tensors;
  for (const at::Tensor& tensor : trial.arguments().originals()) tensors.push_back(to_meta(tensor));
  // A kernel that serves every device may have been written with only CPU in mind.
  std::optional<SealedMemory> sealed;
  if (!trial.info().has_kernel("Meta") && !trial.info().is_aten()) sealed.emplace(tensors);
  return forms_of(invoke_on(c10::kMeta, trial, tensors), trial.info());
}

/// The first `namespace::name.overload` in the text.
std::string operator_named_in(std::string_view error) {
  const std::size_t colons = error.find("::");
  if (colons == std::string_view::npos) return {};
  constexpr std::string_view kDelimiters = " '\"(<>),:";
  const std::size_t start = error.find_last_of(kDelimiters, colons - 1) + 1;
  return std::string(error.substr(start, error.find_first_of(kDelimiters, colons + 2) - start));
}

Inference diagnose(const OperatorInfo& info, std::string error) {
  Inference inference{.answer = Answer::Rejected, .error = std::move(error)};
  if (mentions(inference.error, {SealedMemory::kError})) {
    inference.answer = Answer::ReadsMemory;
  } else if (mentions(inference.error,
                      {"cannot be called on meta", "copy out of meta", "data-dependent", "data dependent",
                       "data-independent", "datadependent", "dynamicoutputshape", "get_ctx", "on the cpu",
                       "on cpu", "cpu int64 tensor", "cpu tensor", "meta tensor without output_size",
                       "convert meta"})) {
    inference.answer = Answer::DataDependent;
  } else if (mentions(inference.error,
                      {"run this operator with meta", "meta' backend", "no fake impl", "unsupportedoperator",
                       "unsupported device type", "find the fake impl", "abstract impl"})) {
    inference.lacking = operator_named_in(inference.error);
    const OperatorInfo* lacking = find_operator(inference.lacking);
    const bool by_nature =
        is_tagged_data_dependent(info) || (lacking != nullptr && is_tagged_data_dependent(*lacking));
    inference.answer = by_nature ? Answer::DataDependent : Answer::Missing;
  } else if (const std::size_t stub = inference.error.find(kStub); stub != std::string::npos) {
    inference.answer = Answer::Missing;
    inference.lacking = "aten::" + inference.error.substr(0, inference.error.find(' ', stub));
  }
  return inference;
}

template <class Run>
Inference ask(const Trial& trial, const Run& run) {
  const ExecutionScope scope(trial);
  try {
    return {.forms = run()};
  } catch (...) {
    return diagnose(trial.info(), describe_exception().message);
  }
}

}  // namespace

void set_fake_runner(FakeRunner runner) { fake_runner = runner; }

bool is_tagged_data_dependent(const OperatorInfo& info) {
  return info.has_tag("dynamic_output_shape") || info.has_tag("data_dependent_output");
}

std::optional<Inference> infer_by_fake(const Trial& trial) {
  const FakeRunner runner = fake_runner;
  if (runner == nullptr) return std::nullopt;
  Inference inference =
      ask(trial, [&] { return runner(trial.subject(), trial.arguments().stack(trial.arguments().fresh())); });
  inference.by_fake = true;
  return inference;
}

Inference infer(const Trial& trial) {
  Inference by_meta = ask(trial, [&] { return run_meta(trial); });
  // A kernel that reads memory can crash on fake tensors, and one that rejects a bad call has answered.
  if (by_meta.inferred() || by_meta.answer == Answer::ReadsMemory || !trial.accepted()) return by_meta;
  std::optional<Inference> by_fake = infer_by_fake(trial);
  const bool tells_more = by_fake && (by_fake->inferred() || by_fake->answer == Answer::DataDependent);
  return tells_more ? std::move(*by_fake) : std::move(by_meta);
}

}  // namespace opvet
