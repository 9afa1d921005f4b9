// state/global: each execution notes what the operator left changed, and puts it back.
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/run/threads.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

/// An operator may set a seed or a setting to the very value that it had, or put back the usual value in
/// place of the caller's.
void execute_in_other_settings(const Trial& trial, std::set<std::string_view>& changed) {
  const Variant other =
      vary(trial, trial.values(), {trial.seed() + 1, Dtype::Float64, trial.call().context.autocast});
  if (!other) return;
  const c10::NoGradGuard no_grad;
  const Threads threads(3);
  if (other->accepted()) changed.insert(other->left_changed().begin(), other->left_changed().end());
}

}  // namespace

void check_global(const Trial& trial, Findings& findings) {
  if (trial.slots().empty() && trial.expected().tensors.empty())
    return findings.not_applicable(
        "it neither takes nor returns a tensor, so a setting may be what it is for");
  findings.compared();
  std::set<std::string_view> changed = trial.left_changed_plainly();
  const Variant reseeded = with_other_seed(trial, trial.values(), 0);
  const bool runs = reseeded && reseeded->accepted();
  if (runs) changed.insert(reseeded->left_changed().begin(), reseeded->left_changed().end());
  if (gets_costly_checks(trial)) execute_in_other_settings(trial, changed);
  const auto report = [&](std::string_view setting, std::string_view when, const Indices& slots) {
    const Fault fault{Rule::StateGlobal, std::string(setting),
                      fmt::format("changes {}{}, and does not put it back", setting, when)};
    derivative_fault(trial, slots, fault, findings).cause_is_known = true;
  };
  for (const std::string_view setting : changed) report(setting, "", {});
  if (!runs || !derivatives(trial).runs()) return;
  derivatives(trial).gradients_of(*reseeded);
  for (const std::string_view setting : reseeded->left_changed()) {
    if (!changed.contains(setting)) report(setting, " when it is differentiated", derivatives(trial).slots());
  }
}

}  // namespace opvet
