// One dispatched call that has reached the interceptor. What it writes and aliases comes from its schema and
// from storage identity, not from lists of names.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "subclass_wrapper/watch.h"
#include "subclass_wrapper/wrapper.h"

namespace opvet {

enum class Access : std::uint8_t { Read, Update, Out };

struct OperatorTraits {
  std::vector<Access> access;  ///< For each argument.
  std::optional<Rule> breaks;  ///< The rule that calling it on a wrapped tensor breaks.
  bool changes_view = false;   ///< It changes its argument's metadata, not its values.
  bool is_random = false;
  bool may_be_composite = true;  ///< Outside ATen, kernels come and go.
  bool pairs_elements =
      false;  ///< Element i of a written list depends on element i of the other lists alone.
};

OperatorTraits read_traits(const c10::OperatorHandle& op);

class InterceptedCall {
 public:
  InterceptedCall(const c10::OperatorHandle& op, const OperatorTraits& traits, torch::jit::Stack& stack);

  /// No other subclass comes first. It may have no wrapper: under the mode, or once the ZeroTensor fallback
  /// has swapped one for plain zeros.
  bool is_ours() const;

  /// Replaces the arguments on the stack with the results.
  void run(c10::DispatchKeySet keys);

 private:
  struct Operand {
    at::Tensor tensor;
    WrapperImpl* wrapper;  ///< Null if it is plain.
    std::size_t argument;
    int element;  ///< -1 outside a list.

    bool is_guarded() const { return wrapper != nullptr && wrapper->shadow().is_guarded(); }
  };

  void judge() const;
  bool writes_wrapped_into(const Operand& target) const;
  void unwrap_arguments();
  void call_kernel(c10::DispatchKeySet keys);
  void follow_changes() const;
  at::Tensor wrap_result(const at::Tensor& result) const;
  void report(Rule rule, std::string_view detail = {}) const;

  const c10::OperatorHandle& op_;
  const OperatorTraits& traits_;
  torch::jit::Stack& stack_;
  Watch* watch_ = Watch::current();
  c10::SmallVector<Operand, 6> operands_;
  bool any_wrapped_ = false;
  bool any_foreign_ = false;
  bool guards_results_;
};

}  // namespace opvet
