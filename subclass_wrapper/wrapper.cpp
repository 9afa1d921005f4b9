#include "subclass_wrapper/wrapper.h"

#include <ATen/SparseCsrTensorImpl.h>

#include "subclass_wrapper/watch.h"

namespace opvet {
namespace {

/// The same memory under metadata of its own, so that `t_` on one copy doesn't change the other.
at::Tensor shallow_copy(const c10::TensorImpl& tensor) {
  return at::Tensor(
      tensor.shallow_copy_and_detach(tensor.version_counter(), /*allow_tensor_metadata_change=*/true));
}

}  // namespace

WrapperImpl::WrapperImpl(at::Tensor inner)
    : c10::TensorImpl(ShadowStorage::of(inner.storage()), inner.key_set(), inner.dtype()),
      inner_(std::move(inner)),
      shadow_(storage_) {
  mirror();
  // A view of a normal tensor is a normal tensor even in inference mode, and the reverse.
  if (is_inference() == version_counter_.enabled()) {
    version_counter_ =
        is_inference() ? c10::VariableVersion(c10::VariableVersion::DISABLED) : c10::VariableVersion(0);
  }
  allow_tensor_metadata_change_ = !Watch::metadata_is_frozen();
}

std::string_view WrapperImpl::disagreement() const {
  const c10::TensorImpl& inner = *inner_.unsafeGetTensorImpl();
  if (sizes() != inner.sizes()) return "size";
  if (strides() != inner.strides()) return "stride";
  if (storage_offset() != inner.storage_offset()) return "offset";
  if (dtype() != inner.dtype()) return "dtype";
  if (device() != inner.device()) return "device";
  if (is_conj() != inner.is_conj()) return "conj bit";
  if (is_neg() != inner.is_neg()) return "neg bit";
  const bool same_memory =
      storage_.unsafeGetStorageImpl() == shadow_.unsafeGetStorageImpl() &&
      shadow().real().unsafeGetStorageImpl() == inner.unsafe_storage().unsafeGetStorageImpl();
  return same_memory ? "" : "storage";
}

void WrapperImpl::mirror() {
  const c10::TensorImpl& inner = *inner_.unsafeGetTensorImpl();
  if (shadow().real().unsafeGetStorageImpl() != inner.unsafe_storage().unsafeGetStorageImpl()) {
    const bool guarded = shadow().is_guarded();
    shadow_ = ShadowStorage::of(inner.unsafe_storage());
    if (guarded) shadow().guard();
  }
  shadow().follow_real();
  storage_ = shadow_;
  copy_generic_tensor_metadata(&inner, this);
  key_set_ = inner.key_set().add(c10::DispatchKey::Python);
}

void WrapperImpl::verify() {
  const std::string_view changed = disagreement();
  if (changed.empty()) return;
  Watch::report(Rule::CompositeMetadata, {}, changed);
  ShadowStorage* current = ShadowStorage::cast(storage_);
  if (current != nullptr) current->adopt_replaced_data();
  c10::TensorImpl& inner = *inner_.unsafeGetTensorImpl();
  inner.set_storage_and_dtype(current != nullptr ? current->real() : storage_, dtype());
  inner.set_sizes_and_strides(sizes(), strides(), storage_offset());
  inner._set_conj(is_conj());
  inner._set_neg(is_neg());
  mirror();
}

c10::intrusive_ptr<c10::TensorImpl> WrapperImpl::shallow_copy_and_detach(const c10::VariableVersion& version,
                                                                         bool /*allow_change*/) const {
  auto copy = c10::make_intrusive<WrapperImpl>(shallow_copy(*inner_.unsafeGetTensorImpl()));
  copy_generic_tensor_metadata(this, copy.get());
  copy->key_set_ = key_set_;
  if (!copy->is_inference()) copy->set_version_counter(version);
  return copy;
}

c10::intrusive_ptr<c10::TensorImpl> WrapperImpl::shallow_copy_and_detach(c10::VariableVersion&& version,
                                                                         bool allow_change) const {
  const c10::VariableVersion taken = std::move(version);
  return shallow_copy_and_detach(taken, allow_change);
}

void WrapperImpl::shallow_copy_from(const c10::intrusive_ptr<c10::TensorImpl>& source) {
  inner_ = shallow_copy(*unwrap(at::Tensor(source)).unsafeGetTensorImpl());
  mirror();
}

void WrapperImpl::release_resources() {
  c10::TensorImpl::release_resources();
  inner_.reset();
  shadow_ = {};
}

std::string_view why_unwrappable(const at::Tensor& tensor) {
  if (tensor.is_nested()) return "nested";
  if (tensor.is_quantized()) return "quantized";
  if (tensor.is_mkldnn()) return "mkldnn";
  if (tensor.layout() != c10::kStrided) return "sparse";
  if (tensor.is_lazy() || tensor.is_xla()) return "lazy";
  constexpr c10::DispatchKeySet kForeign(
      {c10::DispatchKey::Python, c10::DispatchKey::Batched, c10::DispatchKey::FuncTorchBatched,
       c10::DispatchKey::FuncTorchGradWrapper, c10::DispatchKey::Functionalize});
  if (!tensor.has_storage() || !(tensor.key_set() & kForeign).empty()) return "subclass";
  return {};
}

at::Tensor wrap(const at::Tensor& tensor) {
  auto impl = c10::make_intrusive<WrapperImpl>(tensor);
  impl->shadow().guard();
  return at::Tensor(std::move(impl));
}

at::Tensor unwrap(const at::Tensor& tensor) {
  ShadowStorage::settle();
  // A composite can build a compressed sparse tensor around wrapped ones.
  if (tensor.key_set().has_all(c10::DispatchKeySet(c10::DispatchKey::SparseCsrCPU))) {
    auto* sparse = static_cast<at::SparseCsrTensorImpl*>(tensor.unsafeGetTensorImpl());
    if (is_wrapped(sparse->compressed_indices()) || is_wrapped(sparse->plain_indices()) ||
        is_wrapped(sparse->values())) {
      sparse->set_member_tensors(unwrap(sparse->compressed_indices()), unwrap(sparse->plain_indices()),
                                 unwrap(sparse->values()), tensor.sizes().vec());
    }
  }
  WrapperImpl* wrapper = WrapperImpl::cast(tensor);
  if (wrapper == nullptr) return tensor;
  wrapper->verify();
  return wrapper->inner();
}

}  // namespace opvet
