#include "reports/tally.h"

#include <algorithm>
#include "model/check_names.h"

namespace opvet {

Tally tally_of(const Run& run) {
  Tally tally;
  for (const OperatorResult& result : run.operators) {
    switch (result.status()) {
      case Status::Pass: ++tally.passed; break;
      case Status::Fail: ++tally.failed; break;
      default: ++tally.unchecked;
    }
    tally.calls += result.calls;
    tally.waived += std::ssize(result.waived);
    for (const auto& [name, outcome] : result.checks) {
      (std::ranges::count(kComplianceChecks, name) > 0 ? tally.choices : tally.other_runs) += outcome.runs;
    }
  }
  for (const Finding* finding : findings_of(run)) {
    if (finding->baselined) {
      ++tally.baselined;
    } else if (finding->severity == Severity::Error) {
      ++tally.errors;
    } else {
      ++(finding->severity == Severity::Warning ? tally.warnings : tally.notes);
    }
  }
  return tally;
}

std::vector<const Finding*> findings_of(const Run& run) {
  std::vector<const Finding*> findings;
  for (const OperatorResult& result : run.operators) {
    for (const Finding& finding : result.findings) findings.push_back(&finding);
  }
  return findings;
}

}  // namespace opvet
