// transform/compile: AOTAutograd traces forward and backward, and runs the two graphs with the eager kernels.
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/interpreter.h"

namespace opvet {

void check_compile(const Trial& trial, Findings& findings) {
  if (!gets_costly_checks(trial)) return findings.not_applicable("it runs on a few calls only");
  const Variant plain = transformable(trial, trial.values(), findings);
  if (!plain || !can_be_traced(*plain, findings)) return;
  const Subject subject = transformed(*plain, interpreter().compiled);
  const Trial compiled(*plain, subject);
  const Transformation inference{Rule::TransformCompile, "under AOTAutograd", {}, check_forward};
  const auto compare_inference = [&] {
    if (!compiled.accepted() && is_about(compiled.rejection(), Topic::NoFunctionalForm) && trial.subject().handle && !trial.subject().is_traced_through()) {
      findings.skipped("it cannot be functionalized");
      return false;
    }
    return compare_with_eager(compiled.plain(), results_of(*plain), inference, findings);
  };
  const Derivatives& analysis = derivatives(trial);
  const Observer training = [&](const Trial& one) { return analysis.results_and_gradients(one); };
  const Attempt<Outputs> expected = analysis.runs() ? training(*plain) : Raised{};
  if (!expected) {
    compare_inference();
    return;
  }
  // One trace serves for both passes. If it raises, a second tells whether forward alone does.
  const Attempt<Outputs> actual = training(compiled);
  if (!actual && !compare_inference()) return;
  const Transformation how{Rule::TransformCompile, actual ? inference.how : "in backward under AOTAutograd", analysis.slots(), check_backward, actual ? "" : "backward"};
  compare_with_eager(actual, {*plain, *expected, training}, how, findings);
}

}  // namespace opvet
