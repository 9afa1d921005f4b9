// state/global: each execution notes what the operator left changed, and puts it back.
#include <fmt/format.h>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/vary.h"

namespace opvet {

void check_global(const Trial& trial, Findings& findings) {
  if (trial.slots().empty() && trial.expected().tensors.empty())
    return findings.not_applicable("it neither takes nor returns a tensor, so a setting may be what it is for");
  // The operator may set the very seed that the call has.
  const Variant own = with_other_seed(trial, trial.values(), 0);
  if (!own || !own->accepted()) return findings.skipped("it rejects the call under another seed");
  findings.compared();
  const std::set<std::string_view> by_forward = own->left_changed();
  const Derivatives& analysis = derivatives(trial);
  if (analysis.runs()) analysis.gradients_of(*own);
  for (const std::string_view setting : own->left_changed()) {
    const bool forward = by_forward.contains(setting);
    const Fault fault{Rule::StateGlobal, std::string(setting),
                      fmt::format("changes {}{}, and does not put it back", setting, forward ? "" : " when it is differentiated")};
    derivative_fault(trial, forward ? Indices{} : analysis.slots(), fault, findings).cause_is_known = true;
  }
}

}  // namespace opvet
