#include "reports/tally.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/printable.h"

namespace opvet {

Tally tally_of(const Run& run) {
  Tally tally;
  for (const OperatorResult& result : run.operators) {
    switch (result.status()) {
      case Status::Pass: ++tally.passed; break;
      case Status::Fail: ++tally.failed; break;
      case Status::Error: ++tally.own_failures; break;
      default: ++tally.unchecked;
    }
    tally.partly_checked += result.is_partly_checked() ? 1 : 0;
    tally.calls += result.calls;
    tally.rejected += result.rejected;
    tally.waived += std::ssize(result.waived);
    for (const auto& [name, outcome] : result.checks) {
      (counts_choices(run.environment, name) ? tally.choices : tally.other_runs) += outcome.runs;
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

bool counts_choices(const Environment& environment, const std::string& check) {
  const auto found = environment.checks.find(check);
  return found != environment.checks.end() && !found->second.empty() &&
         found->second.front().starts_with("composite/");
}

std::vector<std::string> gap_lines(const OperatorResult& result) {
  if (!result.is_partly_checked()) return {};
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const std::string& check : result.gaps()) by_reason[result.checks.at(check).reason].push_back(check);
  std::vector<std::string> lines;
  for (const auto& [reason, checks] : by_reason)
    lines.push_back(fmt::format("{} ({}): {}", result.op, fmt::join(checks, ", "), reason));
  return lines;
}

std::string rejection_line(const OperatorResult& result) {
  if (result.rejected == 0 || result.calls == 0) return {};
  return fmt::format("{}: rejected {} of {}{}{}", result.op, fmt::group_digits(result.rejected),
                     counted(result.calls + result.rejected, "call"),
                     result.reason.empty() ? "" : "; the last with ", result.reason);
}

}  // namespace opvet
