// The gate's decisions in words.
#pragma once

#include <string>

#include "reports/gate.h"

namespace opvet {

/// One sentence each, not yet made printable.
std::string describe(const BaselineEntry& stale_entry);
std::string describe(const Gap& gap);

/// For the terminal, after `render_run`: stale entries, unexcused operators, regressions, and whether the
/// gate passes.
std::string render_verdict(const Verdict& verdict, bool colour);

/// For the terminal: what an update changed.
std::string render_update(const Baseline& before, const Baseline& after, const std::string& path);

/// A line for each regression that an update accepts. No entry of the baseline will show it.
std::string render_accepted(const std::vector<Regression>& regressions);

}  // namespace opvet
