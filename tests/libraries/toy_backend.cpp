// A PrivateUse1 backend named `toy`, over host memory. It falls back to CPU for all but three operators: its
// argmax returns int32, its neg forgets the sign, and its sum adds in another order, which is no fault.
#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

namespace {

using at::Tensor;

const c10::Device kToy(c10::kPrivateUse1, 0);
constexpr c10::DispatchKeySet kToyKeys(c10::DispatchKey::PrivateUse1);

struct ToyAllocator : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = c10::alloc_cpu(bytes);
    return {data, data, c10::free_cpu, kToy};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

c10::Allocator* allocator() {
  static ToyAllocator instance;
  return &instance;
}

void check_device(std::optional<c10::Device> device) {
  TORCH_CHECK(device.value_or(kToy).index() <= 0, "there is one toy device");
}

/// A CPU tensor over the same memory.
Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype,
             std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> device,
             std::optional<bool> /*pinned*/, std::optional<c10::MemoryFormat> format) {
  check_device(device);
  return at::detail::empty_generic(size, allocator(), kToyKeys, c10::dtype_or_default(dtype), format);
}

Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride, std::optional<c10::ScalarType> dtype,
                     std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> device,
                     std::optional<bool> /*pinned*/) {
  check_device(device);
  return at::detail::empty_strided_generic(size, stride, allocator(), kToyKeys, c10::dtype_or_default(dtype));
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  on_host(to).copy_(on_host(from));
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  if (to.sizes() != from.sizes()) {
    to.unsafeGetTensorImpl()->set_storage_keep_dtype(at::empty(from.sizes(), to.options()).storage());
    to.unsafeGetTensorImpl()->set_sizes_contiguous(from.sizes());
  }
  return copy_from(from, to, false);
}

Tensor argmax(const Tensor& self, std::optional<std::int64_t> dim, bool keepdim) {
  return on_host(self).argmax(dim, keepdim).to(at::kInt).to(kToy);
}

Tensor neg(const Tensor& self) { return on_host(self).to(kToy); }

Tensor sum(const Tensor& self, std::optional<c10::ScalarType> dtype) {
  const Tensor values = on_host(self).flatten();
  return (values.numel() == 0 ? values.sum(dtype) : values.flip(0).cumsum(0, dtype)[-1]).to(kToy);
}

void fall_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack);
}

using ToyGuard = c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1>;
C10_REGISTER_GUARD_IMPL(PrivateUse1, ToyGuard)

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  c10::register_privateuse1_backend("toy");
  m.impl("empty.memory_format", empty);
  m.impl("empty_strided", empty_strided);
  m.impl("_copy_from", copy_from);
  m.impl("_copy_from_and_resize", copy_from_and_resize);
  m.impl("argmax", argmax);
  m.impl("neg", neg);
  m.impl("sum", sum);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>()); }
