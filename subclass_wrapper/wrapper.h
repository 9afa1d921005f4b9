// A wrapper is a tensor subclass written in C++. It holds the real tensor, mirrors its metadata, has a shadow
// for a storage, and carries DispatchKey::Python. That key is where TorchDispatchMode sits, below autograd,
// and it makes isTensorSubclassLike true; with any other, operators would take their fast paths for plain
// tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

#include "subclass_wrapper/shadow_storage.h"

namespace opvet {

class WrapperImpl final : public c10::TensorImpl {
 public:
  explicit WrapperImpl(at::Tensor inner);

  /// Null if the tensor is plain.
  static WrapperImpl* cast(const at::Tensor& tensor) {
    c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
    const bool wrapped =
        impl->key_set().has(c10::DispatchKey::Python) && typeid(*impl) == typeid(WrapperImpl);
    return wrapped ? static_cast<WrapperImpl*>(impl) : nullptr;
  }

  const at::Tensor& inner() const { return inner_; }
  ShadowStorage& shadow() const { return *static_cast<ShadowStorage*>(shadow_.unsafeGetStorageImpl()); }

  /// The first piece of metadata in which the two differ, or nothing.
  std::string_view disagreement() const;

  /// Takes on the inner tensor's metadata, after a dispatched call changed that.
  void mirror();

  /// Logs a change made behind the dispatcher, and passes it on to the inner tensor so that the run can go
  /// on.
  void verify();

  c10::intrusive_ptr<c10::TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                              bool allow_change) const override;
  c10::intrusive_ptr<c10::TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                              bool allow_change) const override;
  void shallow_copy_from(const c10::intrusive_ptr<c10::TensorImpl>& source) override;
  void release_resources() override;

 private:
  const char* tensorimpl_type_name() const override { return "opvet::WrapperImpl"; }

  at::Tensor inner_;
  c10::Storage shadow_;
};

/// Why the tensor cannot be wrapped ("sparse", "quantized"...), or nothing if it can.
std::string_view why_unwrappable(const at::Tensor& tensor);

/// A wrapper over `tensor`, which must be wrappable and not require grad. Its memory is guarded.
at::Tensor wrap(const at::Tensor& tensor);

inline bool is_wrapped(const at::Tensor& tensor) { return WrapperImpl::cast(tensor) != nullptr; }

/// The inner tensor, verified and up to date; a plain tensor itself.
at::Tensor unwrap(const at::Tensor& tensor);

}  // namespace opvet
