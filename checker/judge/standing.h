// How far a call is one that real callers make, as far as that shows without running it. Plain data: no
// libtorch.
#pragma once

#include <string>

#include "model/finding.h"
#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// What a check, or the runner, saw go wrong.
struct Fault {
  Rule rule = Rule::CompositeResult;
  std::string concerns;
  std::string text;  ///< It continues the operator's name: "returns int64, but its Meta kernel infers int32".
  std::optional<Symptom> symptom;         ///< If not the rule's usual one.
  std::string combination;                ///< A line for the finding's combinations of dtypes.
  Invented invented = Invented::Nothing;  ///< What was made up beside the call, in an incoming gradient.
  std::string doubt;                      ///< Why the check's own view of the call may be the odd one.
  /// The operator did not return from the call, so nothing shows that a guess was a fair one.
  bool never_returned = false;
  /// A sound kernel would do the same if the call broke a precondition that it does not check.
  bool could_be_misuse = false;
  bool is_not_finite = false;  ///< What is wrong is a NaN or an infinity.
};

/// `conv_backward(grad_output, ...)` is one. `backward_fill(x)` takes no gradient, and is not.
bool is_backward_operator(const OperatorInfo& info);

/// Somebody gave the call as it is, or a spec did.
bool is_vouched_for(const Call& call);

/// A graded finding that `call` reproduces under any run's seed.
Finding make_finding(const OperatorInfo& info, const Claims& claims, Call call, std::uint64_t seed,
                     const Fault& fault);

/// Lowers the standing, and grades again.
void mark_exotic(Finding& finding, std::string why);

}  // namespace opvet
