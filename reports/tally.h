#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/run.h"

namespace opvet {

/// The counts that every report leads with.
struct Tally {
  std::int64_t passed = 0;
  std::int64_t failed = 0;
  std::int64_t unchecked = 0;
  std::int64_t own_failures = 0;    ///< The operators on which opvet itself failed.
  std::int64_t partly_checked = 0;  ///< Among those that passed or failed.
  std::int64_t calls = 0;
  std::int64_t rejected = 0;
  std::int64_t choices = 0;
  std::int64_t other_runs = 0;  ///< Executions that the other checks compared.
  std::int64_t errors = 0;      ///< These three leave out baselined findings.
  std::int64_t warnings = 0;
  std::int64_t notes = 0;
  std::int64_t baselined = 0;
  std::int64_t waived = 0;
};

Tally tally_of(const Run& run);

/// The run's findings, in the order of their operators.
std::vector<const Finding*> findings_of(const Run& run);

/// All rules, then those of a later release that its findings have. A Rule is its index here.
std::vector<RuleInfo> rules_in(const Run& run);

/// Whether the check's `runs` count wrapped/plain choices.
bool counts_choices(const Environment& environment, const std::string& check);

/// A line for each reason: `mylib::f (meta, gradient): the reason`. Empty unless it is partly checked.
std::vector<std::string> gap_lines(const OperatorResult& result);

/// `mylib::f: rejected 2 of 5 calls; the last with ...`. Empty if it accepted all, or none.
std::string rejection_line(const OperatorResult& result);

/// The finding's own help, or else its rule's remedy in the language of the code at fault.
std::string_view help_of(const Finding& finding);

/// The findings with one `cause_id`, the one that shows it best first.
using Cause = std::vector<const Finding*>;

/// The gravest first, and among those silently wrong values, then crashes.
std::vector<Cause> causes_of(std::vector<const Finding*> findings);

}  // namespace opvet
