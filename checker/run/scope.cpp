#include "checker/run/scope.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/autocast_mode.h>
#include <c10/core/DefaultDtype.h>
#include <c10/util/Flags.h>

#include "checker/run/interpreter.h"
#include "op_registry/tensors/convert.h"

C10_DECLARE_bool(caffe2_cpu_allocator_do_junk_fill);
C10_DECLARE_bool(caffe2_cpu_allocator_do_zero_fill);

namespace opvet {
namespace {

/// Copying a seeded engine is several times quicker than seeding one.
void reseed(std::uint64_t seed) {
  thread_local at::mt19937 seeded;
  if (seeded.seed() != seed) seeded = at::mt19937(seed);
  auto* generator = at::detail::getDefaultCPUGenerator().get<at::CPUGeneratorImpl>();
  generator->set_engine(seeded);
  generator->set_next_float_normal_sample(std::nullopt);
  generator->set_next_double_normal_sample(std::nullopt);
}

}  // namespace

ExecutionScope::ExecutionScope(const Trial& trial)
    : trial_(trial),
      keys_(c10::impl::tls_local_dispatch_key_set()),
      autograd_(c10::AutogradState::get_tls_state()),
      junk_fill_(std::exchange(FLAGS_caffe2_cpu_allocator_do_junk_fill, trial.fill() == Fill::Junk)),
      zero_fill_(std::exchange(FLAGS_caffe2_cpu_allocator_do_zero_fill, trial.fill() == Fill::Zero)),
      kernel_steps_(interpreter().kernel_steps()) {
  interpreter().forget_error();
  Monitor& monitor = trial.monitor();
  outer_.read();
  thread_local std::uint64_t announced = 0;
  if (std::exchange(announced, trial.serial()) != trial.serial()) monitor.executing(trial.call());
  reseed(trial.seed());
  const Context& context = trial.call().context;
  if (context.default_dtype)
    c10::set_default_dtype(c10::scalarTypeToTypeMeta(to_torch(*context.default_dtype)));
  if (context.autocast) {
    at::autocast::set_autocast_dtype(c10::kCPU, to_torch(*context.autocast));
    at::autocast::set_autocast_enabled(c10::kCPU, true);
  }
  if (monitor.follows_inner_calls()) inner_calls_.emplace(trial);
  inner_ = outer_;
  inner_.read_context();
  monitor.at_size(trial.elements_run());
  monitor.set_running(true);
}

ExecutionScope::~ExecutionScope() {
  trial_.monitor().set_running(false);
  trial_.kernel_steps_ += interpreter().kernel_steps() - kernel_steps_;
  ProcessState left;
  left.read();
  for (const std::string_view change : left.changes_since(inner_)) trial_.left_changed_.insert(change);
  // The cache holds casts of this execution's tensors, wrappers among them.
  at::autocast::clear_cache();
  outer_.restore(left);
  FLAGS_caffe2_cpu_allocator_do_junk_fill = junk_fill_;
  FLAGS_caffe2_cpu_allocator_do_zero_fill = zero_fill_;
  c10::AutogradState::set_tls_state(autograd_);
  c10::impl::_force_tls_local_dispatch_key_set(keys_);
}

}  // namespace opvet
