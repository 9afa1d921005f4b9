#include "checker/run/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/run/device.h"
#include "checker/run/inference.h"
#include "model/text.h"
#include "op_registry/registry.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

std::shared_ptr<const Trial> trial_owning(const Trial& base, Subject subject) {
  struct Both {
    Both(const Trial& base, Subject other) : subject(std::move(other)), trial(base, subject) {}
    Subject subject;
    Trial trial;
  };
  const auto both = std::make_shared<const Both>(base, std::move(subject));
  return {both, &both->trial};
}

bool belongs_on(c10::Device device, const Subject& subject) {
  if (!subject.handle || subject.info.needs_device()) return true;
  const bool serves_every_device = subject.info.runs_on_cpu() && !subject.info.has_kernel("CPU");
  return !is_pytorchs(subject.info) &&
         (serves_every_device ||
          subject.handle->hasKernelForDispatchKey(c10::computeDispatchKey({}, c10::kStrided, device)));
}

/// A callable may hand its pointers to the device unchecked, so it gets CPU tensors only for a reason.
bool may_prefer_cpu(const Trial& on_device) {
  return on_device.subject().handle || on_device.call().origin == Origin::Given ||
         is_about(on_device.rejection(), Topic::Devices);
}

std::string why_no_gpu(const Trial& trial, const Raised& raised) {
  const bool is_interpreted = trial.settings().triton_interpreter;
  // In the interpreter `is_cuda` is true, so a failed check that names it is about something else.
  const bool is_other_check =
      is_interpreted && mentions(raised.text, {"assert"}) && mentions(raised.text, {"is_cuda"});
  const bool wants_cuda =
      is_about(raised, Topic::WantsCuda) && raised.manner != Raised::Manner::Accident && !is_other_check;
  if (!wants_cuda && !is_about(raised, Topic::NoGpu)) return {};
  return fmt::format("it needs a GPU ({}); --device cuda checks it on one{}", raised.message,
                     is_interpreted ? "" : ", and --triton-interpreter checks a Triton kernel without one");
}

}  // namespace

std::shared_ptr<const Trial> moved_to(const Trial& trial, std::optional<c10::Device> device) {
  Subject subject = trial.subject();
  subject.device = device;
  return trial_owning(trial, std::move(subject));
}

std::shared_ptr<const Trial> placed(std::unique_ptr<const Trial> trial) {
  if (!trial || !trial->settings().has_device()) return trial;
  const c10::Device device(trial->settings().device);
  if (!belongs_on(device, trial->subject())) return trial;
  start_device(trial->settings().device);
  std::shared_ptr<const Trial> there = moved_to(*trial, device);
  if (!there->accepted() && may_prefer_cpu(*there) && trial->accepted()) return trial;
  return there;
}

std::string why_not_here(const Trial& trial, const Raised& raised) {
  if (is_about(raised, Topic::InterpreterLimit))
    return "Triton's interpreter " + raised.message.substr(raised.message.find(' ') + 1);
  if (is_about(raised, Topic::NoBackwardHere))
    return "autograd cannot run in this process: " + raised.message;
  const OperatorInfo* lacking =
      is_about(raised, Topic::NoKernel) ? find_operator(operator_named_in(raised)) : nullptr;
  if (trial.subject().device) {
    if (raised.in_pytorch && mentions(raised.text, {"backend doesn't support"})) return raised.message;
    return lacking == nullptr
               ? ""
               : fmt::format("{} has no kernel for {}", lacking->name, trial.settings().device);
  }
  if (is_pytorchs(trial.info())) return {};
  if (lacking == nullptr) return why_no_gpu(trial, raised);
  if (!lacking->needs_device()) return {};
  return fmt::format("{} {}",
                     lacking->name == trial.info().name ? "it" : "it calls " + lacking->name + ", which",
                     why_no_cpu_kernel(*lacking));
}

std::string reason_of_rejection(const Trial& trial) {
  const std::string why = why_not_here(trial, trial.rejection());
  return why.empty() ? trial.rejection().message : "not executed: " + why;
}

std::shared_ptr<const Trial> without_its_kernel(const Trial& trial) {
  Subject subject = trial.subject();
  subject.device.reset();
  subject.invoke = [invoke = subject.invoke, slots = trial.slots()](torch::jit::Stack& stack) {
    Tensors tensors = tensors_in(stack, slots);
    const auto is_real = [](const at::Tensor& tensor) {
      return is_dense(tensor) && !tensor.key_set().has(c10::DispatchKey::Python);
    };
    if (!std::ranges::all_of(tensors, is_real)) return invoke(stack);
    std::ranges::transform(tensors, tensors.begin(), to_meta);
    put_tensors(stack, slots, tensors);
    invoke(stack);
    for (c10::IValue& result : stack) {
      map_tensors_in(result, [](const at::Tensor& meta) {
        return meta.defined() ? meta.new_zeros(meta.sizes(), c10::kCPU) : meta;
      });
    }
  };
  return trial_owning(trial, std::move(subject));
}

}  // namespace opvet
