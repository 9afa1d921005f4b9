#include "checker/dtype/autocast_cause.h"

#include <ATen/autocast_mode.h>

#include <exception>

#include "checker/core/execution_scope.h"
#include "checker/dtype/dispatch_observer.h"

namespace opvet {
namespace {

struct InnerCall : at::ObserverContext {
  InnerCall(c10::OperatorHandle called, torch::jit::Stack given)
      : handle(std::move(called)), arguments(std::move(given)) {}

  c10::OperatorHandle handle;
  torch::jit::Stack arguments;
  int exceptions_before = std::uncaught_exceptions();
  bool raised = false;
};

/// In the order in which they ended. Observers are plain functions, so this is how they reach it.
thread_local std::vector<InnerCall> suspects;

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  const auto name = call.operator_name();
  if (!name || !name->name.starts_with("aten::") || !at::autocast::is_autocast_enabled(at::kCPU))
    return nullptr;
  const auto handle = c10::Dispatcher::singleton().findSchema(*name);
  if (!handle) return nullptr;
  return std::make_unique<InnerCall>(*handle, torch::jit::Stack(call.inputs().begin(), call.inputs().end()));
}

void leave(const at::RecordFunction& /*call*/, at::ObserverContext* context) {
  const auto* call = dynamic_cast<InnerCall*>(context);
  if (call == nullptr) return;
  const bool raised = std::uncaught_exceptions() > call->exceptions_before;
  if (raised || call->handle.hasKernelForDispatchKey(c10::DispatchKey::AutocastCPU)) {
    suspects.emplace_back(call->handle, call->arguments).raised = raised;
  }
}

/// Nothing if it raises.
std::optional<torch::jit::Stack> replay(const InnerCall& call, const Trial& trial, bool autocast) {
  const ExecutionScope scope(trial);
  at::autocast::set_autocast_enabled(at::kCPU, autocast);
  torch::jit::Stack stack = call.arguments;
  try {
    call.handle.callBoxed(stack);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return stack;
}

bool shows_fault(const InnerCall& call, const Trial& trial) {
  if (call.raised == trial.accepted()) return false;
  const auto plain = replay(call, trial, false);
  if (!plain) return false;
  const auto cast = replay(call, trial, true);
  if (call.raised || !cast) return call.raised && !cast;
  return !std::ranges::equal(*plain, *cast, [](const c10::IValue& before, const c10::IValue& after) {
    return !before.isTensor() ||
           is_fair_cast(before.toTensor().scalar_type(), after.toTensor().scalar_type());
  });
}

}  // namespace

bool is_fair_cast(c10::ScalarType plain, c10::ScalarType cast) {
  return plain == cast || c10::isFloatingType(plain) ||
         (c10::isComplexType(plain) && c10::isComplexType(cast));
}

std::optional<std::string> inherited_from(const Trial& under_autocast) {
  try {
    const DispatchObserver observer(at::RecordFunctionCallback(enter, leave).needsInputs(true));
    under_autocast.run(under_autocast.arguments().fresh());
  } catch (...) {  // NOLINT(*-empty-catch): the trial has already shown what it raises
  }
  for (const InnerCall& call : std::exchange(suspects, {})) {
    std::string name = c10::toString(call.handle.operator_name());
    if (name != under_autocast.info().name && shows_fault(call, under_autocast)) return name;
  }
  return std::nullopt;
}

}  // namespace opvet
