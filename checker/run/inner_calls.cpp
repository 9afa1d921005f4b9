#include "checker/run/inner_calls.h"

#include <ATen/autocast_mode.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

// Observers are plain functions, so this is how they reach the trial.
thread_local const Trial* followed = nullptr;
thread_local bool within_inner_call = false;

struct Entered : at::ObserverContext {};

/// `batch_norm` from `aten::_batch_norm_.out`.
std::string_view stem_of(std::string_view op) {
  op = op.substr(0, op.find('.'));
  op.remove_prefix(std::min(op.find_first_not_of('_', op.rfind(':') + 1), op.size()));
  return op.substr(0, op.find_last_not_of('_') + 1);
}

bool is_plain(const c10::IValue& value) {
  bool plain = true;
  for_each_tensor_in(value, [&](const at::Tensor& tensor, int /*element*/) {
    plain =
        plain && (!tensor.defined() || (tensor.is_cpu() && !tensor.key_set().has(c10::DispatchKey::Python)));
  });
  return plain;
}

/// Nothing if a call cannot describe the arguments.
std::optional<Call> describe(const OperatorInfo& info, c10::ArrayRef<c10::IValue> inputs) {
  if (!std::ranges::all_of(inputs, is_plain)) return std::nullopt;
  const bool records = c10::GradMode::is_enabled() &&
                       !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
  const at::DisableRecordFunctionGuard unobserved;
  Call call;
  try {
    call = call_from_stack(info, inputs);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  call.context = followed->call().context;
  if (!at::autocast::is_autocast_enabled(at::kCPU)) call.context.autocast.reset();
  const auto unmark = [&](TensorValue& tensor) { tensor.requires_grad = tensor.requires_grad && records; };
  for (Value& value : call.args) for_each_tensor(value, unmark);
  for (auto& [name, value] : call.kwargs) for_each_tensor(value, unmark);
  return call;
}

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& record) {
  const auto name = record.operator_name();
  if (followed == nullptr || within_inner_call || !name) return nullptr;
  const std::string op = c10::toString(*name);
  if (!can_inherit_from(followed->info(), op)) return nullptr;
  within_inner_call = true;
  if (const auto call = describe(get_operator(op),
                                 c10::ArrayRef<c10::IValue>(record.inputs().data(), record.inputs().size())))
    followed->monitor().entering(*call);
  return std::make_unique<Entered>();
}

void leave(const at::RecordFunction& /*record*/, at::ObserverContext* context) {
  if (context == nullptr || followed == nullptr) return;
  within_inner_call = false;
  followed->monitor().executing(followed->call());
}

}  // namespace

bool can_inherit_from(const OperatorInfo& outer, std::string_view inner) {
  if (!inner.starts_with("aten::")) return false;
  const std::string_view stem = stem_of(inner);
  const bool is_part = inner.starts_with("aten::_") || stem.ends_with("_backward") ||
                       stem.find(stem_of(outer.name)) != std::string_view::npos;
  return !outer.is_aten() || !is_part;
}

bool is_named_after(const OperatorInfo& outer, std::string_view inner) {
  return stem_of(outer.name) == stem_of(inner);
}

InnerCalls::InnerCalls(const Trial& trial)
    : observer_(at::RecordFunctionCallback(enter, leave).needsInputs(true)) {
  followed = &trial;
  within_inner_call = false;
}

InnerCalls::~InnerCalls() { followed = nullptr; }

}  // namespace opvet
