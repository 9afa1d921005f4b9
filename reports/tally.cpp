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

std::vector<RuleInfo> rules_in(const Run& run) {
  std::vector<RuleInfo> rules(all_rules().begin(), all_rules().end());
  for (const Finding* finding : findings_of(run)) {
    while (rules.size() <= static_cast<std::size_t>(finding->rule))
      rules.push_back(info_of(static_cast<Rule>(rules.size())));
  }
  return rules;
}

std::string_view help_of(const Finding& finding) {
  if (!finding.help.empty()) return finding.help;
  const RuleInfo& rule = info_of(finding.rule);
  const bool is_python = finding.location.file.ends_with(".py") || is_python_name(finding.op);
  return is_python && !rule.python_remedy.empty() ? rule.python_remedy : rule.remedy;
}

std::vector<Cause> causes_of(std::vector<const Finding*> findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding* finding) {
    return std::tuple(finding->baselined, -static_cast<int>(finding->severity), finding->symptom,
                      finding->inherited, !finding->shared_cause_id.empty());
  });
  std::vector<Cause> causes;
  std::map<std::string, std::size_t> positions;
  for (const Finding* finding : findings) {
    const auto [entry, is_new] = positions.try_emplace(finding->cause_id(), causes.size());
    if (is_new) causes.emplace_back();
    causes[entry->second].push_back(finding);
  }
  return causes;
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
