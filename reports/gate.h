// Whether a run passes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/run.h"
#include "reports/baseline.h"
#include "reports/regressions.h"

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

/// What would fail the gate, but may be due to an upgrade of opvet alone.
struct Held {
  std::string op;
  std::string id;  ///< Of the finding or the entry, if it is about one.
  std::string message;
};

struct Verdict {
  std::string baseline_path;  ///< Empty without a baseline.
  Severity deny = Severity::Error;
  bool partial = false;
  bool vacuous = false;       ///< Nothing was checked, and there is no error or regression to report.
  std::int64_t blocking = 0;  ///< The findings that fail the gate.
  std::vector<BaselineEntry> stale;
  std::vector<Gap> gaps;
  std::vector<std::string> new_operators;  ///< Those that the baseline lacks, or has with another schema.
  std::vector<Regression> regressions;
  std::vector<Held> held;
  std::vector<std::string> own_failures;  ///< A sentence for each operator on which opvet itself failed.

  bool blocks(const Finding& finding) const;
  bool blocks(const BaselineEntry& stale_entry) const;

  /// The run says too little to be judged: the exit status is 2.
  bool is_void() const { return partial || vacuous || !own_failures.empty(); }
  /// Why it fails, in a few words each: `2 new errors`. Empty if it passes.
  std::vector<std::string> failures() const;
  bool passed() const { return failures().empty(); }
  int exit_status() const;
};

/// Sets each finding's `baselined`, and judges the run.
Verdict apply_gate(const Gate& gate, Run& run);

/// Accepts what the run found, and drops the stale entries and the operators that have vanished. Comments
/// stay, and so does whatever the run could not have seen. Throws InputError for a partial run.
Baseline updated(Baseline baseline, const Run& run);

}  // namespace opvet
