#include "subclass_wrapper/interceptor.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "subclass_wrapper/intercepted_call.h"
#include "subclass_wrapper/quiet_warnings.h"

namespace opvet {
namespace {

using BoxedCall = std::function<void(const c10::OperatorHandle&, c10::DispatchKeySet, torch::jit::Stack*)>;

/// Through a template, because libtorch 2.8 cannot hand out a kernel. Without Python nobody else uses the
/// key.
template <class Handle>
BoxedCall kernel_in_place(const Handle& op) {
  if constexpr (requires { op.getComputedKernelForDispatchKey(c10::DispatchKey::Python); }) {
    return [kernel = op.getComputedKernelForDispatchKey(c10::DispatchKey::Python)](auto&&... arguments) {
      kernel.callBoxed(arguments...);
    };
  } else {
    return {};
  }
}

/// In inference mode and below autograd, a composite arrives whole. Running it on the inner tensors would
/// hide its faults.
bool is_undecomposed(const c10::OperatorHandle& op) {
  using c10::DispatchKey;
  return op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
         !op.hasKernelForDispatchKey(DispatchKey::CPU) &&
         !op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) &&
         !op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
}

class Kernel final : public c10::OperatorKernel {
 public:
  Kernel(const c10::OperatorHandle& op, std::shared_ptr<const std::atomic<bool>> outdated)
      : previous_(kernel_in_place(op)), outdated_(std::move(outdated)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    if (*outdated_ && previous_) {
      previous_(op, keys, stack);
      return;
    }
    // The flag alone is several times quicker than call_once.
    if (!has_traits_) {
      std::call_once(traits_read_, [&] { traits_ = read_traits(op); });
      has_traits_ = true;
    }
    InterceptedCall call(op, traits_, *stack);
    // A Python mode goes first. It calls the operator again without itself, and that call is ours.
    if (previous_ && (c10::impl::TorchDispatchModeTLS::stack_len() > 0 || !call.is_ours())) {
      previous_(op, keys, stack);
    } else if (traits_.may_be_composite && is_undecomposed(op)) {
      op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
    } else {
      call.run(keys);
    }
  }

 private:
  BoxedCall previous_;
  /// The operator was removed, so its name may now have a schema that the traits do not describe.
  std::shared_ptr<const std::atomic<bool>> outdated_;
  std::once_flag traits_read_;
  std::atomic<bool> has_traits_ = false;
  OperatorTraits traits_;
};

/// The dispatcher holds its lock while it tells a listener, so registering has to wait for `update`.
class Registrations final : public c10::OpRegistrationListener {
 public:
  void onOperatorRegistered(const c10::OperatorHandle& op) override { note(op); }
  void onOperatorDeregistered(const c10::OperatorHandle& op) override { note(op); }

  void update() {
    if (!stale_) return;
    const std::scoped_lock updating(update_mutex_);
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    // A few operators have a kernel of their own at this key. It still gets its calls.
    const QuietWarnings no_warning_of_overriding;
    for (const c10::OperatorName& name : take_changed()) {
      handles_.erase(name);
      const auto op = dispatcher.findSchema(name);
      if (!op) continue;
      auto kernel = c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(*op, new_flag(name)));
      handles_.emplace(name, dispatcher.registerImpl(name, c10::DispatchKey::Python, std::move(kernel),
                                                     std::nullopt, nullptr, "opvet"));
    }
  }

 private:
  void note(const c10::OperatorHandle& op) {
    const std::scoped_lock lock(changed_mutex_);
    changed_.push_back(op.operator_name());
    if (const auto flag = outdated_.extract(op.operator_name())) *flag.mapped() = true;
    stale_ = true;
  }

  std::shared_ptr<std::atomic<bool>> new_flag(const c10::OperatorName& name) {
    const std::scoped_lock lock(changed_mutex_);
    return outdated_[name] = std::make_shared<std::atomic<bool>>(false);
  }

  std::vector<c10::OperatorName> take_changed() {
    const std::scoped_lock lock(changed_mutex_);
    stale_ = false;
    return std::exchange(changed_, {});
  }

  std::mutex update_mutex_;
  std::mutex changed_mutex_;
  std::atomic<bool> stale_ = false;
  std::vector<c10::OperatorName> changed_;
  std::unordered_map<c10::OperatorName, std::shared_ptr<std::atomic<bool>>> outdated_;
  std::unordered_map<c10::OperatorName, c10::RegistrationHandleRAII> handles_;
};

Registrations* start_listening() {
  auto listener = std::make_unique<Registrations>();
  Registrations* registrations = listener.get();
  // Kept for the life of the process: a wrapper may outlive any check.
  [[maybe_unused]] static const auto* const handle = new c10::RegistrationHandleRAII(
      c10::Dispatcher::singleton().addRegistrationListener(std::move(listener)));
  return registrations;
}

}  // namespace

void install_interceptor() {
  static Registrations* const registrations = start_listening();
  registrations->update();
}

}  // namespace opvet
