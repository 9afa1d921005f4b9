// transform/decomposition: what compilers run in the operator's place, on real tensors, against its kernel.
#include <fmt/format.h>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/interpreter.h"
#include "checker/variants/sweep.h"

namespace opvet {
namespace {

/// The first argument that an execution changes and the schema does not declare, if any.
std::string undeclared_write(const Trial& trial) {
  const Tensors inputs = trial.arguments().fresh();
  execute(trial, inputs);
  for (const std::size_t slot : all_slots(trial)) {
    if (!trial.slots()[slot].written &&
        difference(inputs[slot], trial.arguments().originals()[slot], Tolerance{}))
      return trial.slots()[slot].name;
  }
  return {};
}

void compare(const Trial& trial, const Decomposition& decomposition, Findings& findings) {
  const Variant plain = transformable(trial, trial.values(), findings);
  if (!plain) return;
  Subject replaced = trial.subject();
  replaced.invoke = decomposition.invoke;
  const Trial direct(*plain, replaced);
  // As a transform, so that a written argument is found where the kernel leaves it.
  const Subject subject = transformed(*plain, [&](const TensorFunction& /*kernel*/, const Tensors& inputs) {
    return function_of(direct)(inputs);
  });
  const Trial decomposed(*plain, subject);
  const Attempt<Outputs>& actual = decomposed.plain();
  if (!actual && (decomposition.is_a_compilers || actual.raised().type == "NotImplementedError" ||
                  is_on_purpose(actual.raised(), trial.info())))
    return findings.not_applicable(decomposition.owner +
                                   " does not take the call: " + actual.raised().message);
  const Transformation how{.rule = Rule::TransformDecomposition,
                           .how = "through " + decomposition.owner,
                           .concerns = decomposition.is_a_compilers ? "Inductor" : ""};
  if (!compare_with_eager(actual, results_of(*plain), how, findings) || !is_thorough(trial)) return;
  const std::string written = undeclared_write(decomposed);
  if (!written.empty() && undeclared_write(*plain).empty())
    findings.fault(*plain,
                   {how.rule, how.concerns,
                    fmt::format("leaves {} as it is, but {} writes it", written, decomposition.owner)});
}

}  // namespace

void check_decomposition(const Trial& trial, Findings& findings) {
  if (!is_seen_by_tracers(trial, findings)) return;
  findings.not_applicable("it has no registered decomposition");
  if (!trial.subject().handle) return;
  for (const Decomposition& decomposition : interpreter().decompositions(trial.info())) {
    compare(trial, decomposition, findings);
    if (!gets_costly_checks(trial) || !trial.settings().variants) continue;
    for (const Case* one : sweep_of(trial).cases()) {
      const bool is_usual =
          one->change <= Change::Mixed && !has_any(one->trial->changes(), Invented::RareDtype);
      if (one->accepted && one->trial != &trial && is_usual) compare(*one->trial, decomposition, findings);
    }
  }
}

}  // namespace opvet
