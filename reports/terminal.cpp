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

constexpr std::string_view kOnWrapping =
    "(a wrapped tensor stands in for those of vmap, torch.compile and subclasses: operators work on it, and "
    "it has "
    "no memory of its own)";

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

std::string invented_text(const Finding& finding) {
  if (finding.invented == Invented::Nothing) return {};
  return fmt::format("(opvet chose: {})", fmt::join(names_of(finding.invented), ", "));
}

std::string headline(const Finding& finding, const Paint& paint) {
  const std::string label = fmt::format("{}[{}]", name_of(finding.severity), name_of(finding.rule));
  return fmt::format("{}{}{}\n", paint.graded(finding.severity, label),
                     paint.bold(": " + printable(finding.message)), finding.baselined ? " (baselined)" : "");
}

bool speaks_of_wrapping(const Finding& finding) { return name_of(finding.rule).starts_with("composite/"); }

/// `aten::add_.Tensor (other)`, for each finding after the first. One of another rule says which.
Lines sharers_of(const Cause& cause) {
  Lines lines;
  for (const Finding* other : std::span(cause).subspan(1)) {
    if (other->rule != cause.front()->rule) {
      const bool is_said = cause.front()->message.ends_with(
          other->message.substr(std::min(other->op.size(), other->message.size())));
      lines.push_back(fmt::format("{}[{}]: {}", name_of(other->severity), name_of(other->rule),
                                  is_said ? other->op : other->message));
    } else {
      lines.push_back(other->concerns.empty() ? other->op
                                              : fmt::format("{} ({})", other->op, other->concerns));
    }
  }
  return lines;
}

std::string finding_text(const Cause& cause, const Paint& paint, SourceFiles& sources,
                         bool explains_wrapping) {
  const Finding& finding = *cause.front();
  const Excerpt excerpt = sources.excerpt(finding.location, 0);
  const std::string number = fmt::format("{:>2}", excerpt.first_line);
  const std::string margin(number.size(), ' ');
  std::string out = headline(finding, paint);
  if (!finding.location.empty()) {
    out += fmt::format("{}{} {}\n", margin, paint.frame("-->"), printable(site_of(finding)));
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
  field("why", {std::string(info_of(finding.rule).why)});
  field("when",
        {when_of(finding), std::string(explains_wrapping && speaks_of_wrapping(finding) ? kOnWrapping : "")});
  field("call", {finding.call_text, invented_text(finding)});
  field("trace", {trace_text(finding.trace)});
  if (finding.cause != finding.op && !finding.inherited) field("cause", {finding.cause});
  field("grade", {grade_of(finding)});
  Lines sites;
  for (const Location& site : finding.other_sites) sites.push_back(describe(site));
  field("also", sites);
  field("with", finding.combinations);
  field("same", sharers_of(cause));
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

/// One line for each rule: its first note, and how many more there are.
std::string notes_text(const std::vector<const Finding*>& findings, const Paint& paint) {
  std::map<Rule, std::vector<const Finding*>> by_rule;
  for (const Finding* finding : findings) {
    if (!finding->baselined && finding->severity == Severity::Note) by_rule[finding->rule].push_back(finding);
  }
  std::string out;
  for (const auto& [rule, notes] : by_rule) {
    out += headline(*notes.front(), paint);
    out.pop_back();
    if (notes.front()->inherited) out += fmt::format(" (inherited from {})", printable(notes.front()->cause));
    if (notes.size() > 1)
      out += fmt::format(" (and {} more; --verbose lists them)", fmt::group_digits(notes.size() - 1));
    out += "\n";
  }
  return out.empty() ? out : out + "\n";
}

/// Errors last, as they stay on the screen. With `verbose` each finding stands alone.
std::vector<Cause> shown_causes(const Run& run, bool verbose) {
  std::vector<const Finding*> findings = findings_of(run);
  if (!verbose)
    std::erase_if(findings,
                  [](const Finding* one) { return one->baselined || one->severity == Severity::Note; });
  std::vector<Cause> shown;
  for (const Cause& cause : causes_of(findings)) {
    if (!verbose) shown.push_back(cause);
    for (std::size_t i = 0; verbose && i < cause.size(); ++i) shown.push_back({cause[i]});
  }
  std::ranges::stable_sort(shown, {}, [](const Cause& cause) {
    return std::pair(!cause.front()->baselined, cause.front()->severity);
  });
  return shown;
}

/// What a pass doesn't cover: whole operators, single checks and calls, and what specs set aside.
std::string gaps_text(const Run& run, const TerminalOptions& options) {
  Lines operators;
  Lines checks;
  Lines rejections;
  Lines waived;
  for (const OperatorResult& result : run.operators) {
    for (const Waived& waiver : result.waived) {
      waived.push_back(fmt::format("{} [{}]: {}", result.op, name_of(waiver.rule), waiver.reason));
    }
    if ((result.status() == Status::Unchecked && !result.was_interrupted()) ||
        result.status() == Status::Error)
      operators.push_back(fmt::format("{}: {}", result.op, result.status_reason()));
    std::ranges::move(gap_lines(result), std::back_inserter(checks));
    if (std::string line = rejection_line(result); !line.empty()) rejections.push_back(std::move(line));
  }
  return list_text("waived by a spec:", options.verbose ? waived : Lines{}, options) +
         list_text("rejected calls:", rejections, options) +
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
  if (tally.own_failures > 0)
    out += fmt::format(", {} on which opvet failed", fmt::group_digits(tally.own_failures));
  if (tally.partly_checked > 0)
    out += fmt::format("; {} partly checked", fmt::group_digits(tally.partly_checked));
  if (run.shard.count > 1) out += fmt::format(" (shard {}/{})", run.shard.index, run.shard.count);
  out += fmt::format(
      "\n{}{}; {} and {} compared in {:.1f} s\n", counted(tally.calls, "call"),
      tally.rejected > 0 ? fmt::format(" accepted, {} rejected", fmt::group_digits(tally.rejected)) : "",
      counted(tally.choices, "wrapped/plain choice"), counted(tally.other_runs, "other result"), run.seconds);
  out += fuzz_text(run);
  out += fmt::format("{}, {}, {}", graded(Severity::Error, tally.errors),
                     graded(Severity::Warning, tally.warnings), graded(Severity::Note, tally.notes));
  if (tally.baselined > 0) out += fmt::format("; {} in the baseline", fmt::group_digits(tally.baselined));
  if (tally.waived > 0) out += fmt::format("; {} waived by specs", fmt::group_digits(tally.waived));
  const auto causes = std::ranges::count_if(shown_causes(run, /*verbose=*/false), [](const Cause& cause) {
    return cause.front()->severity == Severity::Error;
  });
  if (causes < tally.errors) out += fmt::format("; the errors have {}", counted(causes, "cause"));
  if (run.partial) {
    out += fmt::format(
        "\n{}: these results are partial, with {} not reached", paint.graded(Severity::Error, "interrupted"),
        counted(std::ranges::count_if(run.operators, &OperatorResult::was_interrupted), "operator"));
  }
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

std::string site_of(const Finding& finding) {
  std::string site = describe(finding.location);
  switch (finding.placed) {
    case Placed::InPart:
      return fmt::format("{} (near the fault, which shows in its {})", site, name_of(finding.part));
    case Placed::AtDefinition: return site + " (where it is defined)";
    default: return site;
  }
}

std::string grade_of(const Finding& finding) {
  Lines reasons;
  if (finding.inherited)
    reasons.push_back(fmt::format("inherited from {}, which shows it alone", finding.cause));
  if (finding.standing == Standing::Exotic) reasons.push_back("an exotic call: " + finding.why_exotic);
  return fmt::to_string(fmt::join(reasons, "; "));
}

std::string render_finding(const Finding& finding, bool colour) {
  SourceFiles sources;
  return finding_text({&finding}, Paint{colour}, sources, /*explains_wrapping=*/true);
}

std::string render_run(const Run& run, const TerminalOptions& options) {
  const Paint paint{options.colour};
  std::string out = gaps_text(run, options);

  if (!options.verbose) out += notes_text(findings_of(run), paint);
  SourceFiles sources;
  bool explains_wrapping = true;
  for (const Cause& cause : shown_causes(run, options.verbose)) {
    out += finding_text(cause, paint, sources, explains_wrapping) + "\n";
    explains_wrapping = explains_wrapping && !speaks_of_wrapping(*cause.front());
  }

  for (const std::string& note : run.notes) {
    out += fmt::format("{}: {}\n", paint.graded(Severity::Note, "note"), printable(note));
  }
  return out + summary_text(run, paint);
}

std::string render_rule(const RuleInfo& rule) {
  return fmt::format("{} ({})\n", rule.name, name_of(rule.severity)) +
         paragraph("What it means", rule.summary) + paragraph("Why it matters", rule.why) +
         paragraph("How to fix it", rule.remedy) +
         (rule.python_remedy.empty() ? "" : paragraph("In Python", rule.python_remedy));
}

}  // namespace opvet
