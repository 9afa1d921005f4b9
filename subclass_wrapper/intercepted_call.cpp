#include "subclass_wrapper/intercepted_call.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

constexpr c10::DispatchKeySet kBelowPython(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::Python);

std::optional<Rule> rule_broken_by(const c10::OperatorHandle& op) {
  const std::string& name = op.operator_name().name;
  if (name == "aten::_local_scalar_dense") return Rule::CompositeItem;
  if (name == "aten::resize_" || name == "aten::resize_as_" || name == "aten::_resize_output_")
    return Rule::CompositeResize;
  if (name == "aten::set_") return Rule::CompositeSet;
  if (op.hasTag(at::Tag::data_dependent_output)) return Rule::CompositeBranch;
  return std::nullopt;
}

}  // namespace

OperatorTraits read_traits(const c10::OperatorHandle& op) {
  OperatorTraits traits;
  for (const c10::Argument& argument : op.schema().arguments()) {
    const bool written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
    traits.access.push_back(written ? (argument.kwarg_only() ? Access::Out : Access::Update) : Access::Read);
  }
  traits.breaks = rule_broken_by(op);
  traits.changes_view = op.hasTag(at::Tag::inplace_view) || traits.breaks == Rule::CompositeResize;
  traits.is_random = op.hasTag(at::Tag::nondeterministic_seeded);
  traits.may_be_composite = !op.operator_name().name.starts_with("aten::") ||
                            op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
  traits.pairs_elements = op.operator_name().name.starts_with("aten::_foreach_");
  return traits;
}

InterceptedCall::InterceptedCall(const c10::OperatorHandle& op, const OperatorTraits& traits,
                                 torch::jit::Stack& stack)
    : op_(op), traits_(traits), stack_(stack), guards_results_(traits.is_random) {
  const auto arguments = torch::jit::last(stack_, traits_.access.size());
  for (std::size_t argument = 0; argument < arguments.size(); ++argument) {
    for_each_tensor_in(arguments[argument], [&](const at::Tensor& tensor, int element) {
      if (!tensor.defined()) return;
      const Operand& operand =
          operands_.emplace_back(Operand{tensor, WrapperImpl::cast(tensor), argument, element});
      any_wrapped_ = any_wrapped_ || operand.wrapper != nullptr;
      any_foreign_ =
          any_foreign_ || (operand.wrapper == nullptr && tensor.key_set().has(c10::DispatchKey::Python));
      guards_results_ = guards_results_ || operand.is_guarded();
    });
  }
}

bool InterceptedCall::is_ours() const { return any_wrapped_ || !any_foreign_; }

void InterceptedCall::run(c10::DispatchKeySet keys) {
  ShadowStorage::settle();
  for (const Operand& operand : operands_) {
    if (operand.wrapper != nullptr) operand.wrapper->verify();
  }
  if (watch_ != nullptr) {
    watch_->note_call();
    if (watch_->options().subject != op_) judge();
  }
  unwrap_arguments();
  {
    const auto follower = c10::make_scope_exit([&] { follow_changes(); });
    call_kernel(keys);
  }
  for (c10::IValue& result : std::span(stack_).last(op_.schema().returns().size())) {
    map_tensors_in(result, [&](const at::Tensor& tensor) { return wrap_result(tensor); });
  }
}

void InterceptedCall::report(Rule rule, std::string_view detail) const {
  Watch::report(rule, c10::toString(op_.operator_name()), detail);
}

void InterceptedCall::judge() const {
  if (traits_.breaks == Rule::CompositeResize) {
    const Operand& target = operands_.front();
    if (target.wrapper != nullptr && !watch_->may_resize(target.wrapper)) report(Rule::CompositeResize);
  } else if (traits_.breaks == Rule::CompositeSet) {
    // One overload of `set_` may be built from another.
    const auto& subject = watch_->options().subject;
    if (any_wrapped_ && !(subject && rule_broken_by(*subject) == Rule::CompositeSet))
      report(Rule::CompositeSet);
  } else if (traits_.breaks) {
    if (guards_results_ && !watch_->options().may_read_values) report(*traits_.breaks);
  }
  // After a result escaped unwrapped, a plain tensor may be one that a real subclass would have wrapped.
  if (!watch_->escaped().empty() || traits_.changes_view) return;
  if (std::ranges::any_of(operands_, [&](const Operand& target) { return writes_wrapped_into(target); }))
    report(Rule::CompositeWrite);
}

bool InterceptedCall::writes_wrapped_into(const Operand& target) const {
  if (target.wrapper != nullptr || traits_.access[target.argument] == Access::Read ||
      !why_unwrappable(target.tensor).empty())
    return false;
  return std::ranges::any_of(operands_, [&](const Operand& source) {
    const bool unrelated = traits_.pairs_elements && source.element >= 0 && source.element != target.element;
    return source.is_guarded() && traits_.access[source.argument] != Access::Out && !unrelated;
  });
}

void InterceptedCall::unwrap_arguments() {
  for (c10::IValue& argument : std::span(stack_).last(traits_.access.size())) {
    if (argument.isStorage()) {
      if (const ShadowStorage* shadow = ShadowStorage::cast(argument.toStorage())) argument = shadow->real();
    } else if (any_wrapped_) {
      map_tensors_in(argument, [](const at::Tensor& tensor) {
        const WrapperImpl* wrapper = WrapperImpl::cast(tensor);
        return wrapper != nullptr ? wrapper->inner() : tensor;
      });
    }
  }
}

void InterceptedCall::call_kernel(c10::DispatchKeySet keys) {
  // The kernel sees the thread just as a plain call would have left it.
  std::optional<c10::impl::ForceDispatchKeyGuard> without_mode;
  if (auto local = c10::impl::tls_local_dispatch_key_set(); local.included_.has(c10::DispatchKey::Python)) {
    local.included_ = local.included_.remove(c10::DispatchKey::Python);
    without_mode.emplace(local);
  }
  if (any_foreign_) {
    op_.callBoxed(stack_);
  } else {
    op_.redispatchBoxed(keys & kBelowPython, &stack_);
  }
}

void InterceptedCall::follow_changes() const {
  for (const Operand& operand : operands_) {
    WrapperImpl* wrapper = operand.wrapper;
    if (wrapper == nullptr) continue;
    const std::string_view changed = wrapper->disagreement();
    if (traits_.access[operand.argument] == Access::Read) {
      if (changed.empty()) continue;
      report(Rule::CompositeMetadata, changed);
    } else {
      const bool resized_out = changed == "size" && !traits_.changes_view && watch_ != nullptr;
      if (resized_out && watch_->options().subject != op_ && !watch_->may_resize(wrapper))
        report(Rule::CompositeResize);
      if (guards_results_) wrapper->shadow().guard();
    }
    wrapper->mirror();
  }
}

at::Tensor InterceptedCall::wrap_result(const at::Tensor& result) const {
  for (const Operand& operand : operands_) {
    if (result.is_same(operand.wrapper != nullptr ? operand.wrapper->inner() : operand.tensor))
      return operand.tensor;
  }
  if (watch_ == nullptr || is_wrapped(result)) return result;
  if (const std::string_view kind = why_unwrappable(result); !kind.empty()) {
    watch_->note_escape(kind);
    return result;
  }
  auto wrapper = c10::make_intrusive<WrapperImpl>(result);
  if (guards_results_) wrapper->shadow().guard();
  return at::Tensor(std::move(wrapper));
}

}  // namespace opvet
