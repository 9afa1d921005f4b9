#include "reports/regressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "model/call_json.h"
#include "model/pattern.h"
#include "model/text.h"

namespace opvet {
namespace {

using Kind = Regression::Kind;

const Finding* finding_with(const OperatorResult& result, const std::string& id) {
  const auto found = std::ranges::find(result.findings, id, &Finding::id);
  return found == result.findings.end() ? nullptr : &*found;
}

bool is_fatal(Rule rule) { return rule == Rule::RuntimeCrash || rule == Rule::RuntimeTimeout; }

/// A crash or a hang within the check may have been on the very call that matters.
bool concluded(const OperatorResult& result, const std::string& check) {
  const auto stopped_it = [&](const Finding& finding) {
    return is_fatal(finding.rule) && finding.check == check;
  };
  if (std::ranges::any_of(result.findings, stopped_it)) return false;
  const auto found = result.checks.find(check);
  if (found == result.checks.end()) return false;
  return found->second.concluded() || (found->second.status == Status::NotApplicable && result.calls > 0);
}

/// What has got worse, and the first call that shows it.
using Found = std::map<std::pair<Kind, std::string>, std::string>;

/// A sentence for each way in which the call fares worse.
void compare(const KeptCall& before, const KeptCall& now, const OperatorResult& result, Found& found) {
  const auto add = [&](Kind kind, std::string text) {
    found.try_emplace({kind, std::move(text)}, now.call_text);
  };
  std::map<std::string, std::vector<std::string>> lapsed;
  for (const auto& [check, reason] : now.lapsed) {
    if (has(before.concluded, check) && !has(now.concluded, check)) lapsed[reason].push_back(check);
  }
  for (const auto& [reason, checks] : lapsed)
    add(Kind::Lapsed,
        fmt::format("no longer gets a conclusion from {}: {}", fmt::join(checks, ", "), reason));
  for (const std::string& dtype : before.dtypes) {
    if (!now.dtypes.empty() && !has(now.dtypes, dtype))
      add(Kind::Refused, fmt::format("no longer accepts a kept call in {}, or gives only NaN there", dtype));
  }
  for (const std::string& id : now.faults) {
    const Finding* finding = finding_with(result, id);
    if (finding == nullptr || !finding->baselined || finding->flaky || finding->severity == Severity::Note ||
        has(before.faults, id) || !has(before.concluded, finding->check))
      continue;
    add(Kind::Spread,
        fmt::format("now shows the accepted {}{} on a call that used to pass", name_of(finding->rule),
                    finding->concerns.empty() ? "" : " (" + finding->concerns + ")"));
  }
}

/// Functions are checked only when they are asked for, or when there is nothing else.
bool has_python_subjects(const Run& run) {
  return std::ranges::any_of(run.environment.patterns, is_python_name) ||
         std::ranges::any_of(run.operators, is_python_name, &OperatorResult::op);
}

bool covers(const Run& run, const Baseline& baseline, const std::string& op, const BaselineOperator& known) {
  const std::vector<std::string>& patterns = run.environment.patterns;
  const auto names_it = [&](const std::string& pattern) { return matches(pattern, op); };
  if (!run.shard.owns(op) || (!patterns.empty() && std::ranges::none_of(patterns, names_it))) return false;
  if (is_python_name(op) && !has_python_subjects(run)) return false;
  const std::vector<std::string> loaded = loaded_in(run.environment);
  if (known.loaded.empty() ? !patterns.empty() && !known.is_outdated()
                           : std::ranges::includes(loaded, known.loaded))
    return true;
  if (!known.loaded.empty() && std::ranges::includes(known.loaded, loaded)) return false;
  // The library may have another file name now. Its other operators show that it is the same.
  return std::ranges::any_of(run.operators, [&](const OperatorResult& result) {
    const BaselineOperator* sibling = baseline.find(result.op);
    return sibling != nullptr && sibling->loaded == known.loaded &&
           namespace_of(result.op) == namespace_of(op);
  });
}

}  // namespace

std::string_view name_of(Regression::Kind kind) {
  switch (kind) {
    case Kind::Lapsed: return "lapsed";
    case Kind::Refused: return "refused";
    case Kind::Spread: return "spread";
    default: return "vanished";
  }
}

std::vector<Regression> regressions_of(const BaselineOperator& known, const OperatorResult& result,
                                       const Environment& environment) {
  Found found;
  for (const KeptCall& before : known.kept) {
    const auto now = std::ranges::find(result.kept, before.call, &KeptCall::call);
    if (now != result.kept.end() && is_comparable(known, environment)) compare(before, *now, result, found);
  }
  // A refusal is an error under runtime/rejects. This is for when an entry, or --ignore, would hide the next.
  const auto refused = std::ranges::find_if(result.refused, [&](const auto& call) {
    return has(known.accepted, call.first) || std::ranges::any_of(known.kept, [&](const KeptCall& kept) {
             return fingerprint_of(kept.call) == call.first;
           });
  });
  const bool reported = std::ranges::any_of(result.findings, [](const Finding& finding) {
    return (finding.rule == Rule::RuntimeRejects || is_fatal(finding.rule)) &&
           finding.severity == Severity::Error && !finding.baselined;
  });
  if (refused != result.refused.end() && !reported)
    found[{Kind::Refused, "no longer accepts a call that it used to"}] = refused->second;
  std::vector<Regression> regressions;
  for (const auto& [what, call] : found) {
    regressions.push_back(
        {what.first, result.op, fmt::format("{} {}; the call is {}", result.op, what.second, call)});
  }
  return regressions;
}

std::vector<std::string> vanished_operators(const Baseline& baseline, const Run& run) {
  std::vector<std::string> vanished;
  if (!run.environment.complete) return vanished;
  for (const auto& [op, known] : baseline.operators) {
    if (!std::ranges::binary_search(run.operators, op, {}, &OperatorResult::op) &&
        covers(run, baseline, op, known))
      vanished.push_back(op);
  }
  return vanished;
}

std::vector<std::string> loaded_in(const Environment& environment) {
  std::set<std::string> names;
  for (const auto* paths : {&environment.libraries, &environment.imports}) {
    for (const std::string& path : *paths) names.insert(std::filesystem::path(path).filename());
  }
  return {names.begin(), names.end()};
}

bool is_comparable(const BaselineOperator& known, const Environment& environment) {
  return known.host == environment.host && known.device == environment.device &&
         (environment.variants || !known.variants);
}

void note_uncompared_calls(const Baseline& baseline, Run& run) {
  const std::string note =
      "the baseline's calls were kept by a run with another host or device, or with variants, so this run "
      "cannot see a check that lapses or a fault that spreads";
  const auto is_uncompared = [&](const OperatorResult& result) {
    const BaselineOperator* known = baseline.find(result.op);
    return known != nullptr && !known->kept.empty() && !is_comparable(*known, run.environment);
  };
  if (std::ranges::any_of(run.operators, is_uncompared) && !has(run.notes, note)) run.notes.push_back(note);
}

bool is_selected(const BaselineEntry& entry, const Environment& environment) {
  return has(environment.rules, name_of(entry.rule)) &&
         (entry.check == kPlainRun || environment.checks.contains(entry.check));
}

bool looked_for(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment) {
  if (entry.flaky || entry.host != environment.host || entry.device != environment.device ||
      (entry.variants && !environment.variants) || !is_selected(entry, environment)) {
    return false;
  }
  if (!is_fatal(entry.rule) && entry.check != kPlainRun) return concluded(result, entry.check);
  // Rejecting the call is a fix too.
  return result.calls + result.rejected > 0;
}

bool is_stale(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment) {
  return finding_with(result, entry.id) == nullptr && looked_for(entry, result, environment);
}

bool is_left_unchecked(const OperatorResult& result, const Environment& environment) {
  if (result.status() != Status::Unchecked || result.compared_something()) return false;
  return result.calls == 0 || environment.rules.size() == all_rules().size() || !result.gaps().empty();
}

}  // namespace opvet
