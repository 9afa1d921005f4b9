#include "reports/sarif.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "model/call_json.h"
#include "reports/json_report.h"
#include "reports/source_files.h"
#include "reports/tally.h"
#include "reports/terminal.h"
#include "reports/verdict_text.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

/// Finds files in the repository, given their paths at the time of the run.
class Repository {
 public:
  explicit Repository(std::string root) : root_(std::move(root)) {}

  /// A file recorded on another machine, or relative to a build folder, is found by the longest tail of its
  /// path that the repository has.
  std::optional<std::string> find(const std::string& file) {
    if (const std::size_t at = file.rfind(kPackages); at != std::string::npos)
      return source_of_installed(file.substr(at + kPackages.size() - 1));
    std::error_code error;
    if (fs::is_regular_file(file, error)) return path_within(file, root_);
    std::string tail = fs::path(file).lexically_normal().relative_path().generic_string();
    for (; !tail.empty(); tail.erase(0, std::min(tail.find('/'), tail.size() - 1) + 1)) {
      if (!tail.starts_with("../") && fs::is_regular_file(fs::path(root_) / tail, error)) return tail;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::string_view kPackages = "-packages/";

  /// `/mylib/ops.py` may be `src/mylib/ops.py`. Copies that a build makes lie deeper than their sources.
  std::optional<std::string> source_of_installed(const std::string& tail) {
    if (!files_) files_ = list_files();
    std::optional<std::string> best;
    for (const std::string& file : *files_) {
      if (file.ends_with(tail) && (!best || file.size() <= best->size())) best = file.substr(1);
    }
    return best;
  }

  std::vector<std::string> list_files() const {
    std::vector<std::string> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(root_, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      if (name.starts_with('.') || name.ends_with("-packages") || name == "build")
        entry.disable_recursion_pending();
      files.push_back("/" + entry->path().lexically_relative(root_).generic_string());
    }
    std::ranges::sort(files);
    return files;
  }

  std::string root_;
  std::optional<std::vector<std::string>> files_;
};

Json location_json(const std::string& relative_path, int line) {
  std::string uri;
  for (const char c : relative_path) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri}, {"uriBaseId", "%SRCROOT%"}}},
            {"region", {{"startLine", std::max(line, 1)}}}}}};
}

/// Code scanning drops a result that has no location, so there is always one.
Json best_location(const Finding& finding, const OperatorResult& result, const Environment& environment,
                   Repository& repository) {
  std::vector<FileLine> places = {{finding.location.file, finding.location.line}};
  for (const Location& site : finding.other_sites) places.push_back({site.file, site.line});
  places.push_back(result.defined_at);
  places.push_back(result.described_at);
  for (const auto* files : {&environment.specs, &environment.calls_files}) {
    for (const std::string& file : *files) places.push_back({file, 1});
  }
  for (const auto& [file, line] : places) {
    if (const auto path = repository.find(file)) return location_json(*path, line);
  }
  return location_json("opvet.toml", 1);
}

/// Viewers read `[text](target)` in a message as a link, and `{0}` as a placeholder.
std::string as_message(std::string_view text) {
  std::string message;
  for (const char c : text) {
    if (c == '(' && message.ends_with(']')) message += ' ';
    message.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return message;
}

std::string message_of(const Finding& finding) {
  std::string text = printable(finding.message) + ".";
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) text += fmt::format("\n{}: {}", name, printable(value));
  };
  add("When", when_of(finding));
  add("Call", finding.call_text);
  add("Grade", grade_of(finding));
  add("Help", help_of(finding));
  return as_message(text);
}

Json rule_json(const RuleInfo& rule) {
  return {
      {"id", rule.name},
      {"name", rule.name},
      {"shortDescription", {{"text", rule.summary}}},
      {"fullDescription", {{"text", rule.why}}},
      {"help",
       {{"text", render_rule(rule)},
        {"markdown", fmt::format("**What it means:** {}\n\n**Why it matters:** {}\n\n**How to fix it:** {}",
                                 rule.summary, rule.why, rule.remedy)}}},
      {"defaultConfiguration", {{"level", name_of(rule.severity)}}},
      {"properties", {{"tags", Json::array({"correctness", rule.name.substr(0, rule.name.find('/'))})}}}};
}

Json result_json(const Finding& finding, Json location, Repository& repository) {
  location["logicalLocations"] =
      Json::array({{{"fullyQualifiedName", printable(finding.op)}, {"kind", "function"}}});
  Json result = {{"ruleId", name_of(finding.rule)},
                 {"ruleIndex", static_cast<int>(finding.rule)},
                 {"level", name_of(finding.severity)},
                 {"message", {{"text", message_of(finding)}}},
                 {"locations", Json::array({std::move(location)})},
                 {"partialFingerprints", {{"opvetFindingId/v1", finding.id()}}}};
  for (const Location& site : finding.other_sites) {
    if (const auto path = repository.find(site.file)) {
      Json related = location_json(*path, site.line);
      related["id"] = result["relatedLocations"].size() + 1;
      result["relatedLocations"].push_back(std::move(related));
    }
  }
  return result;
}

/// What is no fault of a line of code: what went unchecked, and what else the gate has to say.
Json notifications_json(const Run& run, const Verdict& verdict) {
  Json notifications = Json::array();
  const auto add = [&](Severity level, const std::string& text) {
    notifications.push_back(
        {{"level", name_of(level)}, {"message", {{"text", as_message(printable(text))}}}});
  };
  if (run.environment.triton_interpreter) add(Severity::Note, std::string(kInterpreterNote));
  for (const std::string& failure : verdict.own_failures) add(Severity::Error, failure);
  for (const Regression& regression : verdict.regressions) add(Severity::Error, regression.message);
  for (const BaselineEntry& entry : verdict.stale)
    add(verdict.blocks(entry) ? Severity::Error : Severity::Note, describe(entry));
  for (const Held& held : verdict.held)
    add(Severity::Note, "not gated by a baseline of an earlier opvet: " + held.message);
  for (const OperatorResult& result : run.operators) {
    const bool fails_gate = std::ranges::count(verdict.gaps, result.op, &Gap::op) != 0;
    if (result.status() == Status::Unchecked)
      add(fails_gate ? Severity::Error : Severity::Warning,
          fmt::format("unchecked: {}: {}", result.op, result.status_reason()));
    for (const std::string& line : gap_lines(result)) add(Severity::Note, "partly checked: " + line);
    if (const std::string line = rejection_line(result); !line.empty()) add(Severity::Note, line);
  }
  return notifications;
}

}  // namespace

std::string render_sarif(const Run& run, const Verdict& verdict, const std::string& root) {
  Repository repository(root);
  Json rules = Json::array();
  for (const RuleInfo& rule : rules_in(run)) rules.push_back(rule_json(rule));
  Json results = Json::array();
  for (const OperatorResult& result : run.operators) {
    for (const Finding& finding : result.findings) {
      if (finding.baselined) continue;
      results.push_back(
          result_json(finding, best_location(finding, result, run.environment, repository), repository));
    }
  }
  const Json sarif_run = {
      {"tool",
       {{"driver", {{"name", "opvet"}, {"version", run.environment.opvet}, {"rules", std::move(rules)}}}}},
      {"invocations", Json::array({{{"executionSuccessful", !verdict.is_void()},
                                    {"toolExecutionNotifications", notifications_json(run, verdict)}}})},
      {"properties", to_json(tally_of(run))},
      {"results", std::move(results)}};
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({sarif_run})}},
              1) +
         "\n";
}

}  // namespace opvet
