// values/reference: the operator against a plain implementation that its author says is right.
#include "checker/run/reference.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/values/shared.h"
#include "checker/compare/values.h"
#include "checker/variants/precisions.h"
#include "checker/variants/sweep.h"

namespace opvet {
namespace {

class ReferenceComparison {
 public:
  ReferenceComparison(const Trial& trial, const Trial& base, Findings& findings)
      : trial_(trial), base_(base), findings_(findings), reference_(reference_subject(trial)) {}

  void run() {
    if (!compare(observe_results, {}) || !is_finite(trial_.expected()) || !derivatives(base_).runs()) return;
    const Derivatives analysis = derivatives_like(trial_, base_);
    if (!analysis.runs()) return;
    const Trial theirs(trial_, reference_);
    const Attempt<Graph> graph = record_graph(theirs, theirs.arguments().fresh(), analysis.slots());
    if (!graph) return findings_.skipped("the reference cannot be differentiated: " + graph.raised().message);
    if (graph->differentiable.empty()) return findings_.skipped("the reference has no gradients to compare");
    compare(gradient_observer(trial_, analysis, graph->differentiable), analysis.slots());
  }

 private:
  bool compare(const Observer& observe, const Indices& slots) {
    const Standard standard{.source = Standard::Source::Reference,
                            .judged = observe,
                            .observe = [&](const Trial& one) { return observe(Trial(one, reference_)); },
                            .precision = Dtype::Float64};
    const Agreement agreement = agree(trial_, standard);
    if (agreement.kind == Agreement::Kind::Unavailable) {
      if (holds_no_values(trial_.expected())) return false;
      findings_.skipped(fmt::format("the reference{} fails {}: {}", slots.empty() ? "" : "'s backward",
                                    precision_words(trial_), agreement.doubt));
      return false;
    }
    // No operator that it calls has a reference.
    for (Sighting* sighting :
         report(trial_, agreement, {Rule::ValuesReference, "differs from its reference", slots}, findings_))
      sighting->cause_is_known = true;
    return agreement.holds();
  }

  const Trial& trial_;
  const Trial& base_;
  Findings& findings_;
  Subject reference_;
};

bool has_dtypes_of_its_spec(const Trial& trial) {
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    if (!trial.subject().claims.argument(trial.argument_name(slot)).allows(trial.tensor(slot).dtype))
      return false;
  }
  return true;
}

}  // namespace

void check_reference(const Trial& trial, Findings& findings) {
  const Subject& subject = trial.subject();
  if (!subject.why_no_reference.empty()) return findings.skipped(subject.why_no_reference);
  if (!subject.reference) return findings.not_applicable("it has no reference");
  if (subject.is_random() && depends_on_seed(trial)) return findings.skipped("its results are random");
  for (const Variant& variant : in_each_precision(trial))
    ReferenceComparison(*variant, trial, findings).run();
  if (!is_thorough(trial)) return;
  for (const Case* one : sweep_of(trial).cases()) {
    const bool is_other_kind =
        has_any(one->trial->changes(), kUnusualChanges) || first_floating_input(*one->trial) == nullptr;
    if (one->accepted && one->change == Change::Uniform && is_other_kind &&
        has_dtypes_of_its_spec(*one->trial))
      ReferenceComparison(*one->trial, trial, findings).run();
  }
}

}  // namespace opvet
