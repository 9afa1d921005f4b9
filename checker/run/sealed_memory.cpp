// The seal is lifted inside ATen's operators, which take pointers to Meta tensors without reading through
// them.
#include "checker/run/sealed_memory.h"

#include <algorithm>

namespace opvet {
namespace {

/// How many ATen operators are under way on this thread.
thread_local int aten_depth = 0;

/// Through a template, because an older libtorch cannot lift a seal. There, more operators go unchecked.
template <class Storage>
void lift_seal(Storage& storage) {
  if constexpr (requires { storage.clear_data_ptr_access_error_msg_(); })
    storage.clear_data_ptr_access_error_msg_();
}

/// Seals or lifts, according to where the thread is.
void update(const c10::IValue& value) {
  if (value.isList()) std::ranges::for_each(value.toListRef(), update);
  if (!value.isTensor()) return;
  const at::Tensor& tensor = value.toTensor();
  if (!tensor.defined() || !tensor.is_meta() || !tensor.has_storage()) return;
  c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  if (aten_depth == 0) {
    storage.release_data_and_set_meta_custom_data_ptr_error_msg_(
        "cannot access data pointer of a Meta tensor");
  } else {
    lift_seal(storage);
  }
}

struct AtenCall : at::ObserverContext {
  std::vector<c10::IValue> inputs;  ///< Of the outermost one only.
};

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  if (!std::string_view(call.name()).starts_with("aten::")) return nullptr;
  auto context = std::make_unique<AtenCall>();
  if (aten_depth++ == 0) context->inputs.assign(call.inputs().begin(), call.inputs().end());
  std::ranges::for_each(context->inputs, update);
  return context;
}

void leave(const at::RecordFunction& call, at::ObserverContext* context) {
  if (const auto* aten_call = dynamic_cast<AtenCall*>(context)) {
    --aten_depth;
    std::ranges::for_each(aten_call->inputs, update);
  }
  std::ranges::for_each(call.outputs(), update);
}

}  // namespace

SealedMemory::SealedMemory(const Tensors& tensors)
    : observer_(at::RecordFunctionCallback(enter, leave).needsInputs(true).needsOutputs(true)) {
  for (const at::Tensor& tensor : tensors) update(tensor);
}

}  // namespace opvet
