#include "reports/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "model/call_json.h"
#include "reports/paint.h"
#include "reports/source_files.h"
#include "reports/tally.h"

namespace opvet {
namespace {

constexpr std::size_t kLongestReproducer = 400;
constexpr std::size_t kLongestTrace = 8;
constexpr std::size_t kLongestField = 6;
constexpr std::size_t kLongestList = 20;
constexpr std::size_t kProseWidth = 96;

using Lines = std::vector<std::string>;

Lines cut(Lines lines, std::size_t limit, std::string_view hint = {}) {
  if (lines.size() <= limit + 1) return lines;
  const std::size_t rest = lines.size() - limit;
  lines.resize(limit);
  lines.push_back(fmt::format("and {} more{}", fmt::group_digits(rest), hint));
  return lines;
}

/// The end of a trace is where the fault is.
std::string trace_text(std::span<const std::string> trace) {
  const std::size_t shown = std::min(trace.size(), kLongestTrace);
  return fmt::format("{}{}", shown < trace.size() ? "... -> " : "", fmt::join(trace.last(shown), " -> "));
}

std::string headline(const Finding& finding, const Paint& paint) {
  const std::string label = fmt::format("{}[{}]", name_of(finding.severity), name_of(finding.rule));
  return fmt::format("{}{}{}\n", paint.graded(finding.severity, label),
                     paint.bold(": " + printable(finding.message)), finding.baselined ? " (baselined)" : "");
}

std::string finding_text(const Finding& finding, const Paint& paint, SourceFiles& sources) {
  const Excerpt excerpt = sources.excerpt(finding.location, 0);
  const std::string number = fmt::format("{:>2}", excerpt.first_line);
  const std::string margin(number.size(), ' ');
  std::string out = headline(finding, paint);
  if (!finding.location.empty()) {
    out += fmt::format("{}{} {}\n", margin, paint.frame("-->"), printable(describe(finding.location)));
  }
  if (!excerpt.lines.empty()) {
    out += fmt::format("{0} {1}\n{2} {1} {3}\n{0} {1}\n", margin, paint.frame("|"), paint.frame(number),
                       excerpt.lines.front());
  }
  const auto field = [&](std::string_view name, const Lines& lines) {
    std::string lead = paint.frame("=") + " " + paint.bold(fmt::format("{:<6}", std::string(name) + ":"));
    for (const std::string& line : cut(lines, kLongestField)) {
      if (line.empty()) continue;
      out += fmt::format("{} {} {}\n", margin, lead, printable(line));
      lead.assign(8, ' ');
    }
  };
  field("when", {when_of(finding)});
  field("call", {finding.call_text});
  field("trace", {trace_text(finding.trace)});
  if (finding.cause != finding.op) field("cause", {finding.cause});
  Lines sites;
  for (const Location& site : finding.other_sites) sites.push_back(describe(site));
  field("also", sites);
  field("with", finding.combinations);
  if (finding.flaky) field("flaky", {"the same call does not show it every time"});
  field("help", {std::string(help_of(finding))});
  if (const std::string line = to_line(finding.call);
      !finding.call.op.empty() && line.size() <= kLongestReproducer) {
    field("repro", {line});
  }
  return out;
}

std::string list_text(std::string_view title, const Lines& lines, const TerminalOptions& options) {
  if (lines.empty()) return {};
  std::string out = Paint{options.colour}.bold(title) + "\n";
  for (const std::string& line :
       options.verbose ? lines : cut(lines, kLongestList, " (--verbose lists them)")) {
    out += "  " + printable(line) + "\n";
  }
  return out + "\n";
}

/// What a pass doesn't cover: whole operators, single checks, and what specs set aside.
std::string gaps_text(const Run& run, const TerminalOptions& options) {
  Lines operators;
  Lines checks;
  Lines waived;
  for (const OperatorResult& result : run.operators) {
    for (const Waived& waiver : result.waived) {
      waived.push_back(fmt::format("{} [{}]: {}", result.op, name_of(waiver.rule), waiver.reason));
    }
    if (result.status() == Status::Unchecked) {
      operators.push_back(fmt::format("{}: {}", result.op, result.unchecked_reason()));
      continue;
    }
    std::map<std::string, Lines> by_reason;
    for (const auto& [name, outcome] : result.checks) {
      if (is_open(outcome)) by_reason[outcome.reason].push_back(name);
    }
    for (const auto& [reason, names] : by_reason) {
      checks.push_back(fmt::format("{} ({}): {}", result.op, fmt::join(names, ", "), reason));
    }
  }
  return list_text("waived by a spec:", options.verbose ? waived : Lines{}, options) +
         list_text("checks that reached no conclusion:", checks, options) +
         list_text("unchecked operators:", operators, options);
}

std::string fuzz_text(const Run& run) {
  FuzzStats all;
  for (const OperatorResult& result : run.operators) merge(all, result.fuzz);
  if (all == FuzzStats{}) return "";
  return fmt::format("{} fuzzed at {:.0f} cases/s a job, {:.0f}% accepted; {} replayed from the corpus\n",
                     counted(all.cases, "case"), all.cases_per_second(), 100 * all.accepted_share(),
                     fmt::group_digits(all.replayed));
}

std::string summary_text(const Run& run, const Paint& paint) {
  const Tally tally = tally_of(run);
  const auto graded = [&](Severity severity, std::int64_t count) {
    const std::string text = counted(count, name_of(severity));
    return count > 0 ? paint.graded(severity, text) : text;
  };
  std::string out = fmt::format(
      "{}: {} passed, {} failed, {} unchecked", paint.bold(counted(std::ssize(run.operators), "operator")),
      fmt::group_digits(tally.passed), fmt::group_digits(tally.failed), fmt::group_digits(tally.unchecked));
  if (run.shard.count > 1) out += fmt::format(" (shard {}/{})", run.shard.index, run.shard.count);
  out += fmt::format("\n{}; {} and {} compared in {:.1f} s\n", counted(tally.calls, "call"),
                     counted(tally.choices, "wrapped/plain choice"),
                     counted(tally.other_runs, "other result"), run.seconds);
  out += fuzz_text(run);
  out += fmt::format("{}, {}, {}", graded(Severity::Error, tally.errors),
                     graded(Severity::Warning, tally.warnings), graded(Severity::Note, tally.notes));
  if (tally.baselined > 0) out += fmt::format("; {} in the baseline", fmt::group_digits(tally.baselined));
  if (tally.waived > 0) out += fmt::format("; {} waived by specs", fmt::group_digits(tally.waived));
  if (run.partial) out += "\n" + paint.graded(Severity::Error, "interrupted") + ": these results are partial";
  return out + "\n";
}

std::string paragraph(std::string_view title, std::string_view text) {
  std::string out = fmt::format("\n{}\n ", title);
  std::size_t column = 1;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (column > 1 && column + 1 + word.size() > kProseWidth) {
      out += "\n ";
      column = 1;
    }
    out.append(" ").append(word);
    column += 1 + word.size();
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return out + "\n";
}

}  // namespace

std::string when_of(const Finding& finding) {
  std::string text = finding.check;
  const ChoiceGrid& grid = finding.choices;
  if (!finding.wrapped.empty()) {
    text += fmt::format(", {}{} wrapped", finding.wrapped.size() < grid.tensors.size() ? "only " : "",
                        fmt::join(finding.wrapped, ", "));
  }
  if (grid.total > 1) {
    text += fmt::format(" ({} of {} choices {})", grid.failing_count, grid.total,
                        grid.failing_count == 1 ? "fails" : "fail");
  }
  return text;
}

std::string render_finding(const Finding& finding, bool colour) {
  SourceFiles sources;
  return finding_text(finding, Paint{colour}, sources);
}

std::string render_run(const Run& run, const TerminalOptions& options) {
  const Paint paint{options.colour};
  std::string out = gaps_text(run, options);

  std::vector<const Finding*> findings = findings_of(run);
  std::ranges::stable_sort(findings, {},
                           [](const Finding* f) { return std::pair(!f->baselined, f->severity); });
  SourceFiles sources;
  std::string notes;
  std::string graver;
  for (const Finding* finding : findings) {
    if (options.verbose || (!finding->baselined && finding->severity != Severity::Note)) {
      graver += finding_text(*finding, paint, sources) + "\n";
    } else if (!finding->baselined) {
      notes += headline(*finding, paint);
    }
  }
  out += notes + (notes.empty() ? "" : "\n") + graver;

  for (const std::string& note : run.notes) {
    out += fmt::format("{}: {}\n", paint.graded(Severity::Note, "note"), printable(note));
  }
  return out + summary_text(run, paint);
}

std::string render_rule(const RuleInfo& rule) {
  return fmt::format("{} ({})\n", rule.name, name_of(rule.severity)) +
         paragraph("What it means", rule.summary) + paragraph("Why it matters", rule.why) +
         paragraph("How to fix it", rule.remedy);
}

}  // namespace opvet
