#include <fmt/format.h>

#include "checker/checks/composite/failing_choices.h"
#include "checker/variants/retype.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

/// The branch for subclasses often computes in another order. In float64 that no longer hides a small fault.
void check_in_double(const Trial& trial, Prepare prepare, Findings& findings) {
  const Context context{trial.call().context.seed, Dtype::Float64};
  if (trial.call().context == context) return;
  const Variant precise = vary(trial, in_precision(trial.values(), Dtype::Float64), context);
  if (precise && precise->accepted()) check_choices(*precise, prepare, findings);
}

}  // namespace

void check_choices(const Trial& trial, Prepare prepare, Findings& findings) {
  const std::unique_ptr<Procedure> procedure = prepare(trial, findings);
  if (!procedure) return;
  if (procedure->candidates.empty()) {
    if (trial.slots().empty()) return findings.not_applicable("the call has no tensor");
    return findings.skipped("sparse, quantized and mkldnn tensors cannot be wrapped");
  }
  const Choices choices = procedure->choices();
  if (!choices.exhaustive) {
    findings.remark(fmt::format("not exhaustive: {} seeded choices cover every pair of {} tensors",
                                choices.list.size(), procedure->candidates.size()));
  }
  if (trial.subject().device) findings.remark("raw access to a device's memory goes unseen");
  FailingChoices failing(*procedure, prepare, choices);
  bool saw_everything = true;
  for (const Choice& choice : choices.list) {
    Observation observation = observe(*procedure, choice, Detail::Fast);
    // What was kept may be spent: a backward formula may change its saved tensors.
    if ((observation.raised || !observation.mismatches.empty()) && procedure->reset())
      observation = observe(*procedure, choice, Detail::Fast);
    if (!observation.escaped.empty()) {
      const std::string start = fmt::format("a {} result cannot be wrapped, so ", observation.escaped);
      findings.remark(start + "it was compared as a plain tensor");
      if (observation.went_on_after_escape || observation.raised) {
        findings.undecided(start + "what was done with it went unseen");
        saw_everything = false;
      }
      observation.raised.reset();
    }
    failing.add(choice, observation);
  }
  const Agreement::Kind results = failing.report(findings);
  const bool decided = results != Agreement::Kind::Sensitive && results != Agreement::Kind::Unrepeatable;
  if (saw_everything && decided) findings.compared(std::ssize(choices.list));
  if (results == Agreement::Kind::Rounding) findings.remark("wrapped results are rounded differently");
  if (results == Agreement::Kind::Rounding || results == Agreement::Kind::Sensitive)
    check_in_double(trial, prepare, findings);
}

}  // namespace opvet
