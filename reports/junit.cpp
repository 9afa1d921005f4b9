#include "reports/junit.h"

#include <fmt/format.h>

#include <map>

#include "reports/tally.h"
#include "reports/terminal.h"
#include "reports/verdict_text.h"

namespace opvet {
namespace {

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      default: out += c;
    }
  }
  return out;
}

std::string escaped_lines(std::string_view text) {
  std::string out;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    out += escaped(text.substr(0, end)) + "\n";
  }
  return out + escaped(text);
}

/// Readers expect one `failure` in a test, so it is named after the first and holds the text of all.
struct Failure {
  std::string type;
  std::string message;
  std::string text;

  void add(std::string_view its_type, std::string_view its_message, const std::string& its_text) {
    if (text.empty()) {
      type = its_type;
      message = its_message;
    }
    text += its_text + "\n";
  }
};

struct Suite {
  int tests = 0;
  int failures = 0;
  int errors = 0;
  int skipped = 0;
  int partly_checked = 0;
  std::int64_t rejected = 0;
  std::string cases;

  void add(std::string_view suite, std::string_view name, std::string_view body) {
    ++tests;
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\"{}\n", escaped(suite), escaped(name),
                         body.empty() ? "/>" : fmt::format(">\n{}    </testcase>", body));
  }
  std::string properties() const {
    return fmt::format(
        "    <properties>\n      <property name=\"partly_checked\" value=\"{}\"/>\n"
        "      <property name=\"rejected_calls\" value=\"{}\"/>\n    </properties>\n",
        partly_checked, rejected);
  }
  std::string counts() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}")", tests, failures, errors);
  }
};

void add_operator(const OperatorResult& result, const Verdict& verdict,
                  std::map<std::string, Suite>& suites) {
  Failure failure;
  std::string output;
  for (const Finding& finding : result.findings) {
    if (verdict.blocks(finding)) {
      failure.add(name_of(finding.rule), finding.message, render_finding(finding, false));
    } else {
      output += render_finding(finding, false) + "\n";
    }
  }
  for (const BaselineEntry& entry : verdict.stale) {
    if (entry.call.op == result.op && verdict.blocks(entry))
      failure.add("stale", describe(entry), describe(entry));
  }
  for (const Gap& gap : verdict.gaps) {
    if (gap.op == result.op) failure.add("unchecked", describe(gap), describe(gap));
  }
  for (const Regression& regression : verdict.regressions) {
    if (regression.op == result.op)
      failure.add(name_of(regression.kind), regression.message, regression.message);
  }
  for (const Held& held : verdict.held) {
    if (held.op == result.op) output += "not gated by a baseline of an earlier opvet: " + held.message + "\n";
  }
  for (const std::string& line : gap_lines(result)) output += "partly checked: " + line + "\n";
  if (const std::string line = rejection_line(result); !line.empty()) output += line + "\n";

  const std::string name_space(namespace_of(result.op));
  Suite& suite = suites[name_space];
  suite.partly_checked += result.is_partly_checked() ? 1 : 0;
  suite.rejected += result.rejected;
  std::string body;
  if (result.status() == Status::Error) {
    ++suite.errors;
    body = fmt::format("      <error message=\"{}\"/>\n", escaped(result.status_reason()));
    output += failure.text;
  } else if (!failure.text.empty()) {
    ++suite.failures;
    body = fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n", failure.type,
                       escaped(failure.message), escaped_lines(failure.text));
  } else if (result.status() == Status::Unchecked) {
    ++suite.skipped;
    body = fmt::format("      <skipped message=\"{}\"/>\n", escaped(result.status_reason()));
  }
  if (!output.empty()) body += fmt::format("      <system-out>{}</system-out>\n", escaped_lines(output));
  suite.add(name_space, result.op, body);
}

}  // namespace

std::string render_junit(const Run& run, const Verdict& verdict) {
  std::map<std::string, Suite> suites;
  for (const OperatorResult& result : run.operators) add_operator(result, verdict, suites);
  for (const Regression& regression : verdict.regressions) {
    if (regression.kind == Regression::Kind::Vanished) add_operator({.op = regression.op}, verdict, suites);
  }
  if (verdict.partial || verdict.vacuous) {
    Suite& suite = suites["opvet"];
    ++suite.errors;
    suite.add("opvet", "run", fmt::format("      <error message=\"{}\"/>\n", verdict.failures().front()));
  }

  Suite all;
  for (auto& [name, suite] : suites) {
    if (run.environment.triton_interpreter)
      suite.cases += fmt::format("    <system-out>{}</system-out>\n", escaped(kInterpreterNote));
    all.tests += suite.tests;
    all.failures += suite.failures;
    all.errors += suite.errors;
    all.cases += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n{}  </testsuite>\n", escaped(name),
                             suite.counts(), suite.skipped, suite.properties() + suite.cases);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"opvet\" {} "
      "time=\"{:.3f}\">\n{}</testsuites>\n",
      all.counts(), run.seconds, all.cases);
}

}  // namespace opvet
