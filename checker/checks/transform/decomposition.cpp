// transform/decomposition: what compilers run in the operator's place, on real tensors, against its kernel.
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/interpreter.h"
#include "checker/variants/sweep.h"

namespace opvet {
namespace {

void compare(const Trial& trial, const Decomposition& decomposition, Findings& findings) {
  const Variant plain = transformable(trial, trial.values(), findings);
  if (!plain) return;
  Subject replaced = trial.subject();
  replaced.invoke = decomposition.invoke;
  const Trial direct(*plain, replaced);
  // As a transform, so that a written argument is found where the kernel leaves it.
  const Subject subject = transformed(*plain, [&](const TensorFunction& /*kernel*/, const Tensors& inputs) { return function_of(direct)(inputs); });
  const Attempt<Outputs> actual = execute(Trial(*plain, subject));
  if (!actual && (decomposition.is_a_compilers || is_on_purpose(actual.raised(), trial.info())))
    return findings.not_applicable(decomposition.owner + " does not take the call: " + actual.raised().message);
  compare_with_eager(actual, results_of(*plain), {Rule::TransformDecomposition, "through " + decomposition.owner}, findings);
}

}  // namespace

void check_decomposition(const Trial& trial, Findings& findings) {
  findings.not_applicable("it has no registered decomposition");
  if (!trial.subject().handle) return;
  for (const Decomposition& decomposition : interpreter().decompositions(trial.info())) {
    compare(trial, decomposition, findings);
    if (!gets_costly_checks(trial) || !trial.settings().variants) continue;
    for (const Case* one : sweep_of(trial).cases()) {
      const bool is_usual = one->change <= Change::Mixed && !has_any(one->trial->changes(), Invented::RareDtype);
      if (one->accepted && one->trial != &trial && is_usual) compare(*one->trial, decomposition, findings);
    }
  }
}

}  // namespace opvet
