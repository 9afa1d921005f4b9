#include "checker/compare/memory.h"

#include <c10/core/impl/COW.h>

#include <algorithm>
#include <span>

#include "checker/compare/values.h"
#include "checker/variants/layouts.h"

namespace opvet {
namespace {

std::span<const std::byte> bytes_of(const at::Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  return {static_cast<const std::byte*>(storage.data()), storage.data() == nullptr ? 0 : storage.nbytes()};
}

}  // namespace

bool has_memory(const at::Tensor& tensor) {
  return tensor.defined() && tensor.layout() == at::kStrided && tensor.is_cpu() && tensor.has_storage();
}

bool may_overlap(const at::Tensor& tensor) {
  return may_overlap(TensorValue{.shape = tensor.sizes().vec(), .strides = tensor.strides().vec()});
}

bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  if (!a.defined() || !b.defined()) return false;
  if (a.is_same(b)) return true;
  if (!has_memory(a) || !has_memory(b)) return false;
  if (a.storage().is_alias_of(b.storage())) return true;
  if (c10::impl::cow::is_cow_data_ptr(a.storage().data_ptr())) return false;  // A write would copy it first.
  const auto first = bytes_of(a);
  const auto second = bytes_of(b);
  const std::less<const std::byte*> before;
  return !first.empty() && !second.empty() && before(first.data(), second.data() + second.size()) &&
         before(second.data(), first.data() + first.size());
}

Snapshot::Snapshot(const at::Tensor& tensor)
    : view_(has_memory(tensor) ? tensor.detach() : tensor.detach().clone()) {
  if (has_memory(tensor)) bytes_.assign(bytes_of(tensor).begin(), bytes_of(tensor).end());
}

std::optional<std::string_view> Snapshot::change(const at::Tensor& tensor, bool with_values) const {
  if (tensor.is_nested()) return std::nullopt;
  if (tensor.sizes() != view_.sizes()) return "shape";
  if (tensor.scalar_type() != view_.scalar_type()) return "dtype";
  if (!has_memory(view_))
    return with_values && difference(tensor, view_, Tolerance{}) ? std::optional("values") : std::nullopt;
  if (tensor.strides() != view_.strides() || tensor.storage_offset() != view_.storage_offset())
    return "strides";
  if (tensor.is_conj() != view_.is_conj() || tensor.is_neg() != view_.is_neg()) return "conj or neg bit";
  if (!tensor.storage().is_alias_of(view_.storage())) return "storage";
  if (with_values && !std::ranges::equal(bytes_of(tensor), bytes_)) return "values";
  return std::nullopt;
}

}  // namespace opvet
