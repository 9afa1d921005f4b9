#include "reports/json_report.h"

#include <nlohmann/json.hpp>

#include "model/run_json.h"
#include "reports/verdict_text.h"

namespace opvet {

Json to_json(const Verdict& verdict) {
  Json stale = Json::array();
  for (const BaselineEntry& entry : verdict.stale) {
    stale.push_back({{"id", entry.id},
                     {"op", entry.call.op},
                     {"rule", name_of(entry.rule)},
                     {"blocks", verdict.blocks(entry)},
                     {"message", describe(entry)}});
  }
  Json unchecked = Json::array();
  for (const Gap& gap : verdict.gaps) {
    unchecked.push_back({{"op", gap.op}, {"was_checked", gap.was_checked}, {"message", describe(gap)}});
  }
  Json regressions = Json::array();
  for (const Regression& regression : verdict.regressions)
    regressions.push_back(
        {{"op", regression.op}, {"kind", name_of(regression.kind)}, {"message", regression.message}});
  Json held = Json::array();
  for (const Held& one : verdict.held)
    held.push_back({{"op", one.op}, {"id", one.id}, {"message", one.message}});
  return {{"passed", verdict.passed()},
          {"failures", verdict.failures()},
          {"baseline", verdict.baseline_path},
          {"deny", name_of(verdict.deny)},
          {"stale", std::move(stale)},
          {"unchecked", std::move(unchecked)},
          {"new_operators", verdict.new_operators},
          {"regressions", std::move(regressions)},
          {"held", std::move(held)}};
}

Json to_json(const Tally& tally) {
  return {{"passed", tally.passed},
          {"failed", tally.failed},
          {"unchecked", tally.unchecked},
          {"own_failures", tally.own_failures},
          {"partly_checked", tally.partly_checked},
          {"calls", tally.calls},
          {"rejected", tally.rejected},
          {"choices", tally.choices},
          {"other_runs", tally.other_runs},
          {"errors", tally.errors},
          {"warnings", tally.warnings},
          {"notes", tally.notes},
          {"waived", tally.waived},
          {"baselined", tally.baselined}};
}

std::string render_json(const Run& run, const Verdict& verdict) {
  Json json = to_json(run);
  json["tally"] = to_json(tally_of(run));
  json["gate"] = to_json(verdict);
  return dump_by_lines(json) + "\n";
}

std::string dump_by_lines(const Json& object) {
  std::string text = "{";
  for (const auto& [key, value] : object.items()) {
    text += (text.size() == 1 ? "\n" : ",\n") + dump(key) + ": ";
    if (!value.is_array() || value.empty()) {
      text += dump(value);
      continue;
    }
    std::string_view separator = "[\n  ";
    for (const Json& element : value) {
      text.append(separator).append(dump(element));
      separator = ",\n  ";
    }
    text += "\n]";
  }
  return text + "\n}";
}

}  // namespace opvet
