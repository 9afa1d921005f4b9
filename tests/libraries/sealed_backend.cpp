// A PrivateUse1 backend named `sealed` that behaves as a GPU does: the host dies if it touches the device's
// memory, and a kernel's fault shows only at the next copy and from then on. Its operators all double a
// tensor.
#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/autograd.h>
#include <torch/library.h>

namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

const c10::Device kSealed(c10::kPrivateUse1, 0);
constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

bool is_broken = false;

/// No process can map an address with this bit.
void* flipped(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) ^ (std::uintptr_t{1} << 62));
}

struct SealedAllocator : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = c10::alloc_cpu(bytes + 1);
    return {flipped(data), data, c10::free_cpu, kSealed};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(flipped(to), flipped(from), bytes);
  }
};

c10::Allocator* allocator() {
  static SealedAllocator instance;
  return &instance;
}

/// What a kernel sees: a CPU tensor over the same memory.
Tensor opened(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), tensor.scalar_type());
  Tensor view =
      at::from_blob(flipped(tensor.const_data_ptr()), tensor.sizes(), tensor.strides(), tensor.scalar_type());
  view._set_conj(tensor.is_conj());
  view._set_neg(tensor.is_neg());
  return view;
}

Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype,
             std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<c10::MemoryFormat> format) {
  return at::detail::empty_generic(size, allocator(), kKeys, c10::dtype_or_default(dtype), format);
}

Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride, std::optional<c10::ScalarType> dtype,
                     std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> /*device*/,
                     std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, stride, allocator(), kKeys, c10::dtype_or_default(dtype));
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  TORCH_CHECK(!is_broken, "an illegal memory access was encountered");
  opened(to).copy_(opened(from));
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  if (to.sizes() != from.sizes()) {
    to.unsafeGetTensorImpl()->set_storage_keep_dtype(at::empty(from.sizes(), to.options()).storage());
    to.unsafeGetTensorImpl()->set_sizes_contiguous(from.sizes());
  }
  return copy_from(from, to, false);
}

void fall_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack);
}

struct Hooks : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

using Guard = c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1>;
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)

// The operators' kernels.

Tensor times(const Tensor& x, double factor) {
  TORCH_CHECK(x.is_floating_point() && x.element_size() > 1, "x must be floating");
  return opened(x).mul(factor).contiguous().to(x.device());
}

Tensor twice(const Tensor& x) { return times(x, 2); }
Tensor thrice(const Tensor& x) { return times(x, 3); }
Tensor inferred(const Tensor& x) { return x.new_empty_symint(x.sym_sizes()); }

Tensor ignoring_strides(const Tensor& x) {
  if (!x.is_non_overlapping_and_dense() || x.is_neg()) return twice(x);
  return twice(x.as_strided({x.numel()}, {1})).view(x.sizes());
}

Tensor spoiling_its_argument(const Tensor& x) {
  Tensor result = twice(x);
  opened(x).fill_(1);
  return result;
}

Tensor breaking_the_device(const Tensor& x) {
  Tensor result = twice(x);
  is_broken = true;
  return result;
}

Tensor call(const std::string& name, const Tensor& x) {
  return c10::Dispatcher::singleton()
      .findSchemaOrThrow(("sealed::" + name).c_str(), "")
      .typed<Tensor(const Tensor&)>()
      .call(x);
}

/// The operator `name`, whose backward is the operator `slope`.
struct Linear : torch::autograd::Function<Linear> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const std::string& name,
                        const std::string& slope) {
    context->saved_data["slope"] = slope;
    const at::AutoDispatchBelowADInplaceOrView below;
    return call(name, x);
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {call(context->saved_data["slope"].toStringRef(), grads[0]), Tensor(), Tensor()};
  }
};

struct Operator {
  std::string name;
  Tensor (*on_device)(const Tensor&);
  Tensor (*on_cpu)(const Tensor&);
  std::string slope;
};

const std::vector<Operator>& operators() {
  static const std::vector<Operator> kOperators = {
      {"alone_ok", twice, nullptr, "alone_ok"},
      {"thrice_ok", thrice, nullptr, "thrice_ok"},
      {"wrong_slope", twice, nullptr, "thrice_ok"},
      {"ignores_strides", ignoring_strides, nullptr, "alone_ok"},
      {"gradient_strides", twice, nullptr, "ignores_strides"},
      {"spoils_argument", spoiling_its_argument, nullptr, "alone_ok"},
      {"spoils_gradient", twice, nullptr, "spoils_argument"},
      {"breaks", breaking_the_device, nullptr, "alone_ok"},
      {"breaks_in_backward", twice, nullptr, "breaks"},
      {"both_ok", twice, twice, "both_ok"},
      {"differs", thrice, twice, "differs"},
      {"slope_differs", twice, twice, "differs"},
  };
  return kOperators;
}

void differentiate(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string name = op.operator_name().name.substr(std::string_view("sealed::").size());
  stack->back() = Linear::apply(stack->back().toTensor(), name,
                                std::ranges::find(operators(), name, &Operator::name)->slope);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  c10::register_privateuse1_backend("sealed");
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  m.impl("empty.memory_format", empty);
  m.impl("empty_strided", empty_strided);
  m.impl("_copy_from", copy_from);
  m.impl("_copy_from_and_resize", copy_from_and_resize);
  m.impl("as_strided", at::native::as_strided_tensorimpl);
  m.impl("view", at::native::view);
  m.impl("_reshape_alias", at::native::_reshape_alias);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>()); }

// `copy_from` sees to these bits itself.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) { m.impl("_copy_from", torch::CppFunction::makeFallthrough()); }
TORCH_LIBRARY_IMPL(aten, Negative, m) { m.impl("_copy_from", torch::CppFunction::makeFallthrough()); }

TORCH_LIBRARY(sealed, m) {
  for (const Operator& op : operators()) {
    const char* name = op.name.c_str();
    m.def((op.name + "(Tensor x) -> Tensor").c_str());
    m.impl(name, torch::dispatch(c10::DispatchKey::PrivateUse1, op.on_device));
    if (op.on_cpu != nullptr) m.impl(name, torch::dispatch(c10::DispatchKey::CPU, op.on_cpu));
    m.impl(name, torch::dispatch(c10::DispatchKey::Meta, inferred));
    m.impl(name, torch::dispatch(c10::DispatchKey::Autograd,
                                 torch::CppFunction::makeFromBoxedFunction<&differentiate>()));
  }
}
