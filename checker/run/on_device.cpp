#include "checker/run/on_device.h"

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/core/AutogradState.h>
#include <c10/core/CPUAllocator.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>

#include <algorithm>
#include <map>

#include "subclass_wrapper/wrapper.h"

namespace opvet {
namespace {

/// While it lives, no mode, transform or autograd sees this thread's calls.
class Unseen {
 private:
  c10::impl::ForceDispatchKeyGuard keys_{c10::default_included_set, c10::default_excluded_set};
  c10::AutoGradMode grad_{false};
};

at::Tensor bytes_of(const c10::Storage& storage) {
  const c10::DispatchKeySet keys(c10::computeDispatchKey(at::kByte, c10::kStrided, storage.device()));
  at::Tensor bytes = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(storage), keys,
                                                              c10::scalarTypeToTypeMeta(at::kByte));
  bytes.unsafeGetTensorImpl()->set_sizes_contiguous({static_cast<std::int64_t>(storage.nbytes())});
  return bytes;
}

c10::Storage storage_like(const c10::Storage& storage, c10::Device device) {
  return at::empty({static_cast<std::int64_t>(storage.nbytes())}, at::dtype(at::kByte).device(device))
      .storage();
}

struct Twins {
  c10::weak_intrusive_ptr<c10::StorageImpl> host;
  c10::Storage device;
  bool is_in_use = true;  ///< The current execution can reach the device's memory.

  void upload() const {
    const c10::Storage from(host.lock());
    if (from && from.nbytes() != 0 && from.nbytes() == device.nbytes())
      bytes_of(device).copy_(bytes_of(from));
  }

  void download() const {
    const c10::Storage to(host.lock());
    if (!to || device.nbytes() == 0) return;
    if (to.nbytes() != device.nbytes()) {
      to.set_data_ptr_noswap(c10::GetCPUAllocator()->allocate(device.nbytes()));
      to.set_nbytes(device.nbytes());
    }
    bytes_of(to).copy_(bytes_of(device));
  }
};

std::vector<Twins>& all_twins() {
  static auto* const twins = new std::vector<Twins>;  // Never destroyed: the device may be gone by then.
  return *twins;
}

c10::Storage twin_of(const c10::Storage& storage, c10::Device side) {
  const Unseen unseen;
  for (Twins& twins : all_twins()) {
    const c10::Storage host(twins.host.lock());
    if (!host || !storage.is_alias_of(side.is_cpu() ? twins.device : host)) continue;
    if (!std::exchange(twins.is_in_use, true) && !side.is_cpu()) twins.upload();
    return side.is_cpu() ? host : twins.device;
  }
  c10::Storage twin = storage_like(storage, side);
  if (side.is_cpu()) {
    all_twins().push_back({twin.getWeakStorageImpl(), storage});
  } else {
    all_twins().emplace_back(storage.getWeakStorageImpl(), twin).upload();
  }
  return twin;
}

/// Puts `copy` in the twin of the other's memory, laid out alike. Its place in the graph stays.
void lay_out_like(const at::Tensor& copy, const at::Tensor& other) {
  if (!copy.defined() || !other.defined() || copy.device() == other.device()) return;
  const at::Tensor to = unwrap(copy);
  const at::Tensor from = unwrap(other);
  if (!why_unwrappable(to).empty() || !why_unwrappable(from).empty() || from._is_zerotensor() ||
      from.is_meta())
    return;
  // Unless a backend has seen to these bits, copying a tensor that has one recurses without end.
  if (to.device().is_privateuseone() && (from.is_neg() || from.is_conj())) return;
  c10::Storage twin = twin_of(from.storage(), to.device());
  if (to.storage().is_alias_of(twin) && to.sizes() == from.sizes() && to.strides() == from.strides() &&
      to.storage_offset() == from.storage_offset())
    return;
  c10::TensorImpl& impl = *to.unsafeGetTensorImpl();
  impl.set_storage_keep_dtype(std::move(twin));
  impl.set_sizes_and_strides(from.sizes(), from.strides(), from.storage_offset());
  impl._set_conj(from.is_conj());
  impl._set_neg(from.is_neg());
  if (WrapperImpl* wrapper = WrapperImpl::cast(copy)) wrapper->mirror();
}

at::Tensor carried_to(c10::Device device, const at::Tensor& tensor) {
  at::Tensor copy = copied_to(device, tensor);
  lay_out_like(copy, tensor);
  return copy;
}

/// The incoming gradient crosses over as an argument does.
void carry_gradient_of(const at::Tensor& result) {
  using torch::autograd::variable_list;
  result.grad_fn()->add_post_hook(std::make_unique<torch::autograd::utils::LambdaPostHook>(
      [](const variable_list& on_device, const variable_list& on_cpu) {
        lay_out_like(on_device.front(), on_cpu.front());
        return on_device;
      }));
}

std::int64_t version_of(const at::Tensor& tensor) { return tensor.is_inference() ? 0 : tensor._version(); }

/// The device's default generator, and its state before each execution that is under way.
struct Randomness {
  std::optional<at::Generator> generator;  ///< Nothing if the backend has none.
  Tensors states;
};

Randomness& randomness_of(const std::string& device) {
  static auto* const by_device = new std::map<std::string, Randomness>;  // Never destroyed, as the twins.
  const auto [entry, is_new] = by_device->try_emplace(device);
  try {
    if (is_new) entry->second.generator = at::globalContext().defaultGenerator(c10::Device(device));
  } catch (const c10::Error&) {
    entry->second.generator.reset();
  }
  return entry->second;
}

/// What raises here is the device itself.
template <class F>
void on_sound_device(const Trial& trial, const F& work) {
  try {
    const Unseen unseen;
    work();
  } catch (const std::exception&) {
    all_twins().clear();
    trial.monitor().device_failed("the device reports a fault: " + describe_exception().message);
  }
}

}  // namespace

at::Tensor copied_to(c10::Device device, const at::Tensor& tensor) {
  namespace functional = at::functionalization::impl;
  at::Tensor copy = tensor.defined() ? tensor.to(device) : tensor;
  if (!device.is_cpu() || !functional::isFunctionalTensor(copy)) return copy;
  functional::sync(copy);
  return functional::from_functional_tensor(copy);
}

Transfer::Transfer(Tensors originals, c10::Device device) : originals_(std::move(originals)) {
  for (const at::Tensor& original : originals_) {
    versions_.push_back(version_of(copies_.emplace_back(carried_to(device, original))));
  }
}

Outputs Transfer::back(Outputs outputs) const {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    if (version_of(copies_[i]) != versions_[i]) originals_[i].unsafeGetTensorImpl()->bump_version();
    lay_out_like(originals_[i], copies_[i]);
  }
  for (at::Tensor& output : outputs.tensors) {
    if (!output.defined() || output.is_cpu()) continue;
    output = carried_to(c10::kCPU, output);
    if (output.grad_fn()) carry_gradient_of(output);
  }
  return outputs;
}

void start_on_device(const Trial& trial) {
  // Backward then runs on this thread, under its modes. The scope puts the setting back.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  if (auto& [generator, states] = randomness_of(trial.settings().device); generator) {
    const Unseen unseen;
    states.push_back(generator->get_state());
    generator->set_current_seed(trial.seed());
  }
  std::erase_if(all_twins(), [](const Twins& twins) { return twins.host.expired(); });
  on_sound_device(trial, [] {
    // A graph, or a cache of the operator's, holds some.
    for (Twins& twins : all_twins()) {
      twins.is_in_use = !twins.device.unique();
      if (twins.is_in_use) twins.upload();
    }
  });
}

void finish_on_device(const Trial& trial) {
  if (auto& [generator, states] = randomness_of(trial.settings().device); generator) {
    const Unseen unseen;
    generator->set_state(states.back());
    states.pop_back();
  }
  on_sound_device(trial, [] {
    for (const Twins& twins : all_twins()) {
      if (twins.is_in_use) twins.download();
    }
  });
  expect_sound_device(trial);
}

void expect_sound_device(const Trial& trial) {
  if (trial.settings().has_device())
    on_sound_device(trial, [&] { at::zeros({1}).to(c10::Device(trial.settings().device)).cpu(); });
}

FullPrecision::FullPrecision(const Settings& settings) {
  if (!settings.device.starts_with("cuda")) return;
  in_matmuls_.emplace();
  try {
    was_allowed_in_cudnn_ = at::globalContext().allowTF32CuDNN();
  } catch (const c10::Error&) {
    return;  // The caller has set the precisions one by one, and they stay as they are.
  }
  at::globalContext().setAllowTF32CuDNN(false);
}

FullPrecision::~FullPrecision() {
  if (was_allowed_in_cudnn_) at::globalContext().setAllowTF32CuDNN(true);
}

}  // namespace opvet
