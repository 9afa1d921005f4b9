// Reports for a terminal or a log. Each result ends with a newline and is safe to print.
#pragma once

#include <string>

#include "model/run.h"
#include "reports/printable.h"

namespace opvet {

struct TerminalOptions {
  bool colour = false;
  bool verbose = false;  ///< Show baselined and waived findings, notes in full, and lists uncut.
};

/// A finding as a compiler would put it. The source line is read from disk.
std::string render_finding(const Finding& finding, bool colour);

/// What went unchecked, then the findings with errors last, then the counts.
std::string render_run(const Run& run, const TerminalOptions& options);

std::string render_rule(const RuleInfo& rule);

/// `backward, only grad of output 0 wrapped (2 of 8 choices fail)`
std::string when_of(const Finding& finding);

/// Its location, and what that is if not the faulty line.
std::string site_of(const Finding& finding);

/// Why the finding is milder than its rule: its call is exotic, or it is inherited. Empty if neither.
std::string grade_of(const Finding& finding);

}  // namespace opvet
