#include "reports/html_data.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "model/run_json.h"
#include "reports/json_report.h"
#include "reports/reproducer.h"
#include "reports/source_files.h"
#include "reports/tally.h"
#include "reports/terminal.h"

namespace opvet {
namespace {

constexpr int kContextLines = 4;

/// Distinct values, which records name by their position.
class Table {
 public:
  std::size_t position_of(Json value) {
    const auto [entry, is_new] = positions_.try_emplace(dump(value), values_.size());
    if (is_new) values_.push_back(std::move(value));
    return entry->second;
  }
  Json take() { return std::move(values_); }

 private:
  std::unordered_map<std::string, std::size_t> positions_;
  Json values_ = Json::array();
};

/// The composite checks first, then the others, each by name.
std::vector<std::string> columns_of(const Run& run) {
  std::set<std::string> names;
  for (const OperatorResult& result : run.operators) {
    for (const auto& [name, outcome] : result.checks) names.insert(name);
    for (const Finding& finding : result.findings) names.insert(finding.check);
  }
  std::vector<std::string> columns(names.begin(), names.end());
  std::ranges::stable_partition(
      columns, [&](const std::string& name) { return counts_choices(run.environment, name); });
  return columns;
}

Json to_json(Support support) { return support == Support::Untried ? Json() : Json(support == Support::Yes); }

struct Packer {
  const Run& run;
  const Verdict& verdict;
  std::vector<std::string> columns = columns_of(run);
  SourceFiles sources;
  Table reasons;
  Table snippets;
  Table dtype_terms;
  Table dtype_inputs;
  Table dtype_results;

  Json pack(const DtypeTable& table) {
    Json rows = Json::array();
    for (const DtypeRow& row : table.rows) {
      Json terms = Json::array();
      for (const std::string& term : row.inputs) terms.push_back(dtype_terms.position_of(term));
      rows.push_back(dtype_inputs.position_of(std::move(terms)));
      rows.push_back(dtype_results.position_of({{"forward", to_json(row.forward)},
                                                {"backward", to_json(row.backward)},
                                                {"real", row.real},
                                                {"inferred", row.inferred}}));
    }
    return {{"rules", table.rules}, {"autocast", table.autocast}, {"rows", std::move(rows)}};
  }

  Json pack(const OperatorResult& result) {
    Json json = {{"op", result.op},         {"status", name_of(result.status())},
                 {"calls", result.calls},   {"rejected", result.rejected},
                 {"source", result.source}, {"schema", result.schema},
                 {"checks", Json::array()}};
    if (const std::string reason = result.status_reason(); !reason.empty()) json["reason"] = reason;
    if (result.is_partly_checked()) json["gaps"] = result.gaps();
    if (result.rejected > 0) json["last_error"] = result.reason;
    for (const std::string& column : columns) {
      Json& cell = json["checks"].emplace_back();
      if (const auto found = result.checks.find(column); found != result.checks.end()) {
        const Outcome& outcome = found->second;
        cell = {static_cast<int>(outcome.status), outcome.runs, reasons.position_of(outcome.reason)};
      }
    }
    for (const Waived& waived : result.waived) {
      json["waived"].push_back(
          {{"rule", name_of(waived.rule)}, {"concerns", waived.concerns}, {"reason", waived.reason}});
    }
    if (!result.dtypes.rows.empty()) json["dtypes"] = pack(result.dtypes);
    return json;
  }

  Json pack(const std::vector<std::string>& lines) {
    Json positions = Json::array();
    for (const std::string& line : lines) positions.push_back(snippets.position_of(line));
    return positions;
  }

  Json pack(const Finding& finding) {
    Json json = opvet::to_json(finding);
    for (const char* key : {"call", "why_exotic", "wrapped", "other_sites"}) json.erase(key);
    json["blocks"] = verdict.blocks(finding);
    json["when"] = when_of(finding);
    if (const std::string grade = grade_of(finding); !grade.empty()) json["grade"] = grade;
    json["site"] = site_of(finding);
    if (help_of(finding) != info_of(finding.rule).remedy) json["help"] = help_of(finding);
    for (const Location& site : finding.other_sites) json["other_sites"].push_back(describe(site));
    if (const Excerpt excerpt = sources.excerpt(finding.location, kContextLines); !excerpt.lines.empty()) {
      json["excerpt"] = {{"first_line", excerpt.first_line}, {"lines", excerpt.lines}};
    }
    if (!finding.combinations.empty()) json["combinations"] = pack(finding.combinations);
    json["reproducers"] = {{"Plain PyTorch", pack(script_reproducer(finding, run.environment))},
                           {"Command", pack(command_reproducer(finding, run.environment))},
                           {"GoogleTest", pack(cpp_reproducer(finding, run.environment))},
                           {"pytest", pack(python_reproducer(finding, run.environment))}};
    return json;
  }
};

}  // namespace

Json html_data(const Run& run, const Verdict& verdict) {
  Packer packer{run, verdict};
  Json data = to_json(Run{run.environment, run.shard, run.partial, run.seconds, run.notes});
  // JavaScript would round a 64-bit number.
  data["environment"]["seed"] = std::to_string(run.environment.seed);
  data["gate"] = to_json(verdict);
  data["gate"]["baseline"] = short_path(verdict.baseline_path);
  data["tally"] = to_json(tally_of(run));
  data["checks"] = packer.columns;
  for (const RuleInfo& rule : rules_in(run)) {
    data["rules"][rule.name] = {{"summary", rule.summary}, {"why", rule.why}, {"remedy", rule.remedy}};
  }
  for (const Dtype dtype : all_dtypes()) data["dtypes"].push_back(name_of(dtype));
  for (const OperatorResult& result : run.operators) data["operators"].push_back(packer.pack(result));
  for (const Cause& cause : causes_of(findings_of(run))) {
    for (const Finding* finding : cause) data["findings"].push_back(packer.pack(*finding));
  }
  data["reasons"] = packer.reasons.take();
  data["snippets"] = packer.snippets.take();
  data["dtype_terms"] = packer.dtype_terms.take();
  data["dtype_inputs"] = packer.dtype_inputs.take();
  data["dtype_results"] = packer.dtype_results.take();
  return data;
}

}  // namespace opvet
