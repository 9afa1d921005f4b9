// Whether a run passes, and how it changes a baseline.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.h"
#include "reports/baseline.h"

namespace opvet {

struct Gate {
  std::optional<Baseline> baseline;
  std::string baseline_path;
  Severity deny = Severity::Error;  ///< The mildest severity that fails.
};

/// An unchecked operator that the baseline doesn't excuse.
struct Gap {
  std::string op;
  std::string reason;
  bool was_checked = false;  ///< Otherwise it is new.
};

struct Verdict {
  std::string baseline_path;  ///< Empty without a baseline.
  Severity deny = Severity::Error;
  bool partial = false;
  bool vacuous = false;       ///< Nothing was checked and nothing found.
  std::int64_t blocking = 0;  ///< The findings that fail the gate.
  std::vector<BaselineEntry> stale;
  std::vector<Gap> gaps;
  std::vector<std::string> new_operators;  ///< Those that the baseline lacks, or has with another schema.

  bool blocks(const Finding& finding) const { return !finding.baselined && finding.severity >= deny; }
  bool blocks(const BaselineEntry& stale_entry) const { return stale_entry.severity >= deny; }

  /// Why it fails, in a few words each: `2 new errors`. Empty if it passes.
  std::vector<std::string> failures() const;
  bool passed() const { return failures().empty(); }
  int exit_status() const;
};

/// Sets each finding's `baselined`, and judges the run.
Verdict apply_gate(const Gate& gate, Run& run);

/// Accepts what the run found and drops the stale entries. Comments stay, and so does whatever the run could
/// not have seen. Throws InputError for a partial run.
Baseline updated(Baseline baseline, const Run& run);

}  // namespace opvet
