// The only place that grades a finding. docs/verdicts.md gives the same as a table.
#pragma once

#include "model/finding.h"

namespace opvet {

/// From its rule, its symptom, the standing of its call, and whether it is inherited or flaky.
Severity severity_of(const Finding& finding);

/// Sets the severity, after one of those has changed.
inline void grade(Finding& finding) { finding.severity = severity_of(finding); }

}  // namespace opvet
