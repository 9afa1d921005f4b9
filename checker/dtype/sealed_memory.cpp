// Mutable pointers are always refused, as fake tensors refuse them. Const pointers are refused only outside ATen's
// operators, whose overlap checks ask for one without reading through it.
#include "checker/dtype/sealed_memory.h"

#include <algorithm>

namespace opvet {
namespace {

/// How many ATen operators are under way on this thread.
thread_local int aten_depth = 0;

/// Through a template, because an older libtorch cannot lift the refusal, and so goes without it.
template <class Storage>
void refuse_const_pointer(Storage& storage, bool refuse) {
  if constexpr (requires { storage.clear_data_ptr_access_error_msg_(); }) {
    if (refuse) {
      storage.release_data_and_set_meta_custom_data_ptr_error_msg_(std::string(SealedMemory::kError));
    } else {
      storage.clear_data_ptr_access_error_msg_();
    }
  }
}

void seal(const c10::IValue& value) {
  if (value.isList()) std::ranges::for_each(value.toListRef(), seal);
  if (!value.isTensor()) return;
  const at::Tensor& tensor = value.toTensor();
  if (!tensor.defined() || !tensor.is_meta() || !tensor.has_storage()) return;
  c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  storage.set_throw_on_mutable_data_ptr();
  refuse_const_pointer(storage, aten_depth == 0);
}

struct AtenCall : at::ObserverContext {
  std::vector<c10::IValue> inputs;  ///< Of the outermost one only.
};

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  if (!std::string_view(call.name()).starts_with("aten::")) return nullptr;
  auto context = std::make_unique<AtenCall>();
  if (aten_depth++ == 0) context->inputs.assign(call.inputs().begin(), call.inputs().end());
  std::ranges::for_each(context->inputs, seal);
  return context;
}

void leave(const at::RecordFunction& call, at::ObserverContext* context) {
  if (const auto* aten_call = dynamic_cast<AtenCall*>(context)) {
    --aten_depth;
    std::ranges::for_each(aten_call->inputs, seal);
  }
  std::ranges::for_each(call.outputs(), seal);
}

}  // namespace

SealedMemory::SealedMemory(const Tensors& tensors)
    : observer_(at::RecordFunctionCallback(enter, leave).needsInputs(true).needsOutputs(true)) {
  for (const at::Tensor& tensor : tensors) seal(tensor);
}

}  // namespace opvet
