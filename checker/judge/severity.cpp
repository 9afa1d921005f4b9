#include "checker/judge/severity.h"

#include <algorithm>

namespace opvet {
namespace {

/// The most that the symptom deserves.
Severity limit_for(const Finding& finding) {
  using enum Severity;
  const bool remote = finding.standing == Standing::Exotic || finding.inherited;
  const bool asked_for = finding.standing == Standing::Vouched;
  switch (finding.symptom) {
    case Symptom::WrongValues:
    case Symptom::Crash: return remote ? Warning : Error;
    case Symptom::Raises:
    case Symptom::Metadata: return remote ? Note : Error;
    case Symptom::Refusal:
    case Symptom::Misleads: return remote ? Note : Warning;
    case Symptom::SilentlyLacks: return remote ? Note : asked_for ? Error : Warning;
    case Symptom::LoudlyLacks: return !remote && asked_for ? Warning : Note;
    case Symptom::Harmless: return Note;
  }
  return Error;
}

}  // namespace

Severity severity_of(const Finding& finding) {
  // Inductor asserts on the strides of a library's results, and lays out those of ATen's itself.
  const bool tolerated = finding.rule == Rule::MetaStrides && finding.op.starts_with("aten::");
  return std::min({info_of(finding.rule).severity, limit_for(finding),
                   finding.flaky || tolerated ? Severity::Warning : Severity::Error});
}

}  // namespace opvet
