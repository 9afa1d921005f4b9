#include "subclass_wrapper/call_trace.h"

#include <ATen/record_function.h>

#include <ranges>
#include <utility>

namespace opvet {
namespace {

thread_local CallTrace* current_trace = nullptr;

/// Whether the offence is what this operator's caller asked it for.
bool only_obeys(std::string_view name, Rule rule) {
  const std::string_view base = name.substr(0, name.find('.'));
  if (rule == Rule::CompositeItem) return base == "aten::item" || base == "aten::is_nonzero";
  const bool writes = (base.ends_with('_') && !base.ends_with("__")) || name.ends_with("out");
  return writes && base.starts_with("aten::") &&
         (rule == Rule::CompositeWrite || rule == Rule::CompositeResize);
}

}  // namespace

CallTrace::CallTrace()
    : outer_(std::exchange(current_trace, this)),
      callback_(at::addThreadLocalCallback(
          at::RecordFunctionCallback(
              [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
                const auto name = call.operator_name();
                if (current_trace != nullptr)
                  current_trace->enter(name ? c10::toString(*name) : call.name(), name.has_value());
                return nullptr;
              },
              [](const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) {
                if (current_trace != nullptr) current_trace->leave();
              })
              .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}))) {}

CallTrace::~CallTrace() {
  at::removeCallback(callback_);
  current_trace = outer_;
}

void CallTrace::enter(std::string name, bool is_operator) {
  // A derivative formula starts a story of its own.
  if (!is_operator && std::ranges::none_of(open_, &Open::is_operator)) calls_.clear();
  // Only the generated formulas are numbered.
  const bool is_formula = !is_operator && !name.empty() && name.back() >= '0' && name.back() <= '9';
  open_.push_back({calls_.size(), is_operator, is_formula ? name.substr(name.rfind(' ') + 1) : ""});
  if (is_operator) calls_.push_back(std::move(name));
}

void CallTrace::leave() {
  if (open_.empty()) return;
  if (open_.back().is_operator) calls_.resize(open_.back().index + 1);
  open_.pop_back();
}

CallTrace::Culprits CallTrace::culprits(Rule rule, const std::string& intercepted,
                                        const std::string& subject) const {
  Culprits found{intercepted};
  // A late change of metadata is noticed by whichever call comes next, and that one is innocent.
  bool skip = rule == Rule::CompositeMetadata && intercepted.empty();
  for (const Open& open : std::views::reverse(open_)) {
    if (!open.is_operator) return {found.offender, open.formula};
    const std::string& name = calls_[open.index];
    if (std::exchange(skip, false) || name == intercepted) continue;
    if (name == subject || !only_obeys(name, rule)) return {found.offender, name};
    if (rule != Rule::CompositeItem) found.offender = name;
  }
  return found;
}

}  // namespace opvet
