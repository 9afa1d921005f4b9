// The same call with junk and with zeros in new memory. What an `out` argument held before counts as new
// memory.
#include "checker/checks/all.h"
#include "checker/checks/layout/other_memory.h"
#include "checker/derivatives/derivatives.h"
#include "checker/variants/layouts.h"
#include "checker/variants/values.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

/// The values with other contents in each `out` argument; nothing if there is none to change. One that is
/// not contiguous is left to the layout check.
std::optional<std::vector<Value>> with_other_outs(const Trial& trial) {
  std::optional<std::vector<Value>> values;
  for (const Slot& slot : trial.slots()) {
    const TensorValue& given = tensor_at(trial.values(), slot);
    if (!slot.is_out || !given.storage.empty() || given.layout != Layout::Strided ||
        element_count(given.shape) == 0 || !is_contiguous(given)) {
      continue;
    }
    if (!values) values = trial.values();
    flip_elements(tensor_at(*values, slot));
  }
  return values;
}

bool compare(const Trial& trial, const Trial& other, const Observer& observe, std::string_view memory,
             Findings& findings) {
  return compare_with_other_memory({trial, observe}, {{other, observe}}, Rule::LayoutUninitialized, memory,
                                   findings);
}

}  // namespace

void check_uninitialized(const Trial& trial, Findings& findings) {
  if (trial.expected().empty()) return findings.not_applicable("it has no result");
  const Variant zeroed = vary_zeroed(trial, trial.values());
  if (!zeroed) return findings.skipped("the call kills the process when new memory holds zeros");
  const Observer results = results_of(trial).observe;
  if (!compare(trial, *zeroed, results, "uninitialised memory", findings)) return;
  if (auto values = with_other_outs(trial)) {
    if (const Variant other = vary(trial, std::move(*values)))
      compare(trial, *other, results, "what out held before", findings);
  }
  const Derivatives& analysis = derivatives(trial);
  const Observer gradients = [&](const Trial& one) { return analysis.gradients_of(one); };
  if (analysis.runs()) compare(trial, *zeroed, gradients, "uninitialised memory", findings);
}

}  // namespace opvet
