#include "reports/verdict_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/paint.h"
#include "reports/printable.h"
#include "reports/source_files.h"

namespace opvet {
namespace {

std::int64_t count_missing(const Baseline& these, const Baseline& from) {
  std::int64_t count = 0;
  for (const auto& [op, known] : these.operators) {
    const BaselineOperator* other = from.find(op);
    for (const auto& [id, entry] : known.entries)
      count += other == nullptr || !other->entries.contains(id) ? 1 : 0;
  }
  return count;
}

}  // namespace

std::string describe(const BaselineEntry& stale_entry) {
  return fmt::format("the baseline entry of {} for {}{} is stale: no call shows the fault",
                     stale_entry.call.op, name_of(stale_entry.rule),
                     stale_entry.concerns.empty() ? "" : " (" + stale_entry.concerns + ")");
}

std::string describe(const Gap& gap) {
  return fmt::format("{} {}: {}", gap.op,
                     gap.was_checked ? "was checked before and is now unchecked" : "is new and unchecked",
                     gap.reason);
}

std::string render_verdict(const Verdict& verdict, bool colour) {
  const Paint paint{colour};
  std::string out;
  const auto line = [&](Severity severity, std::string_view label, const std::string& text) {
    out += paint.graded(severity, fmt::format("{}[{}]", name_of(severity), label)) +
           paint.bold(": " + printable(text)) + "\n";
  };
  const auto help = [&](std::string_view text) {
    out += fmt::format("   {} {}  {}\n", paint.frame("="), paint.bold("help:"), text);
  };
  for (const BaselineEntry& entry : verdict.stale) {
    line(verdict.blocks(entry) ? Severity::Error : Severity::Note, "stale", describe(entry));
  }
  if (!verdict.stale.empty()) help("--update-baseline removes stale entries");
  for (const Gap& gap : verdict.gaps) line(Severity::Error, "unchecked", describe(gap));
  if (!verdict.gaps.empty()) help("give it a spec or a calls file, or accept the gap with --update-baseline");
  for (const Regression& regression : verdict.regressions)
    line(Severity::Error, name_of(regression.kind), regression.message);
  if (!verdict.regressions.empty()) help("if that is meant, accept it with --update-baseline");
  for (const Held& held : verdict.held) line(Severity::Note, "upgrade", held.message);
  if (!verdict.held.empty())
    help(
        "the baseline is of an earlier opvet, so these do not fail the gate. Read them, then accept them "
        "with --update-baseline; new ones fail from then on");
  for (const std::string& failure : verdict.own_failures) line(Severity::Error, "opvet", failure);
  if (!out.empty()) out = "\n" + out + "\n";

  const std::string against =
      verdict.baseline_path.empty() ? "" : " against " + printable(short_path(verdict.baseline_path));
  if (verdict.passed()) return out + paint.good("gate passed") + against + "\n";
  return out + fmt::format("{}{}: {}\n", paint.graded(Severity::Error, "gate failed"), against,
                           fmt::join(verdict.failures(), ", "));
}

std::string render_accepted(const std::vector<Regression>& regressions) {
  std::string out;
  for (const Regression& regression : regressions)
    out += fmt::format("accepted[{}]: {}\n", name_of(regression.kind), printable(regression.message));
  return out;
}

std::string render_update(const Baseline& before, const Baseline& after, const std::string& path) {
  return fmt::format("updated {}: {} added, {} removed; it now holds {} of {}\n", printable(short_path(path)),
                     count_missing(after, before), count_missing(before, after),
                     counted(count_missing(after, {}), "finding"),
                     counted(std::ssize(after.operators), "operator"));
}

}  // namespace opvet
