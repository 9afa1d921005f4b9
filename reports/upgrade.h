// An upgrade of opvet alone never fails a gate for a new rule, a raised severity or a new condition. This is
// what has changed since the releases whose baselines have no `revision`.
#pragma once

#include "reports/baseline.h"

namespace opvet {

/// Why an outdated baseline may lack the finding, or hold it as milder; empty if it would have had it.
/// `entry` is null if it lacks it.
std::string_view why_new_since_upgrade(const Finding& finding, const BaselineEntry* entry, Severity deny);

/// Whether the rule now passes over calls on which it used to fire, so that an entry can go stale by itself.
bool has_narrowed(Rule rule);

}  // namespace opvet
