#include "reports/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "model/error.h"
#include "model/json_fields.h"
#include "model/json_objects.h"
#include "model/run_json.h"
#include "model/text.h"

namespace opvet {
namespace {

constexpr std::string_view kFormatKey = "opvet_baseline";

void read_if_set(const Json& json, std::string_view key, std::string& value) {
  if (const Json* field = find_field(json, key)) value = as_string(*field, key);
}

void read_if_set(const Json& json, std::string_view key, bool& value) {
  if (const Json* field = find_field(json, key)) value = as_bool(*field, key);
}

const Json& list_or_empty(const Json& json, std::string_view key) {
  static const Json kEmpty = Json::array();
  const Json* field = find_field(json, key);
  if (field != nullptr && !field->is_array())
    throw InputError(fmt::format("'{}' must be a list, not {}", key, quote(*field)));
  return field == nullptr ? kEmpty : *field;
}

void read_if_set(const Json& json, std::string_view key, std::vector<std::string>& values) {
  for (const Json& value : list_or_empty(json, key)) values.push_back(as_string(value, key));
  std::ranges::sort(values);
}

/// Of an entry, or of an operator's kept calls.
void read_conditions(const Json& json, auto& record) {
  read_if_set(json, "host", record.host);
  read_if_set(json, "device", record.device);
  read_if_set(json, "variants", record.variants);
}

template <class Record>
void write_conditions(const Record& record, Json& json) {
  const Record usual;
  if (record.host != usual.host) json["host"] = record.host;
  if (record.device != usual.device) json["device"] = record.device;
  if (record.variants != usual.variants) json["variants"] = record.variants;
}

void read_operator(const Json& json, const std::string& op, BaselineOperator& known) {
  expect_object(json, "a baseline's operator",
                {"op", "schema", "unchecked", "comment", "revision", "loaded", "host", "device", "variants",
                 "accepted", "kept"});
  read_if_set(json, "schema", known.schema);
  read_if_set(json, "unchecked", known.unchecked);
  read_if_set(json, "comment", known.comment);
  if (const Json* field = find_field(json, "revision"))
    known.revision =
        static_cast<int>(std::clamp<std::int64_t>(as_integer(*field, "revision"), 1, kGateRevision));
  read_if_set(json, "loaded", known.loaded);
  read_if_set(json, "accepted", known.accepted);
  read_conditions(json, known);
  for (const Json& kept : list_or_empty(json, "kept")) {
    const Call& call = known.kept.emplace_back(kept_call_from_json(kept)).call;
    if (call.op != op)
      throw InputError(fmt::format("the line is of {}, but a kept call is of {}", op, call.op));
  }
}

const std::string& required_string(const Json& json, std::string_view key) {
  return as_string(required_field(json, key, "a line of a baseline"), key);
}

BaselineEntry entry_from_json(const Json& json, const std::string& op) {
  expect_object(json, "a baseline entry",
                {"op", "rule", "concerns", "severity", "comment", "id", "check", "host", "device", "variants",
                 "flaky", "call"});
  const std::string& rule_name = required_string(json, "rule");
  const auto rule = parse_rule(trim(rule_name));
  if (!rule)
    throw InputError(
        fmt::format("unknown rule {}{}", quote(rule_name), did_you_mean(rule_name, RuleSet::all().names())));
  const auto severity = parse_severity(trim(required_string(json, "severity")));
  if (!severity) throw InputError("'severity' must be error, warning or note");

  BaselineEntry entry{.rule = *rule, .severity = *severity, .check = required_string(json, "check")};
  read_if_set(json, "concerns", entry.concerns);
  read_if_set(json, "comment", entry.comment);
  read_conditions(json, entry);
  read_if_set(json, "flaky", entry.flaky);
  entry.call = call_from_json(required_field(json, "call", "a baseline entry"));
  if (entry.call.op != op)
    throw InputError(fmt::format("the entry is of {}, but its call is of {}", op, entry.call.op));
  // An edited entry must not go on hiding a finding other than the one that it shows.
  entry.id = Finding{.op = op, .rule = entry.rule, .concerns = entry.concerns}.id();
  if (trim(required_string(json, "id")) != entry.id) {
    throw InputError(
        fmt::format("'id' does not fit the entry's op, rule and concerns, which give {}", entry.id));
  }
  return entry;
}

class Parser {
 public:
  void add(const Json& json) {
    if (json.contains(kFormatKey)) return read_header(json);
    if (!has_header_)
      throw InputError(
          fmt::format("not a baseline: it must start with {{\"{}\":{}}}", kFormatKey, kBaselineFormat));
    const bool is_entry = json.contains("rule") || json.contains("call");
    const std::string op = canonical_operator_name(required_string(json, "op"));
    BaselineOperator& known = baseline_.operators[op];
    if (is_entry) {
      BaselineEntry entry = entry_from_json(json, op);
      const std::string id = entry.id;
      if (!known.entries.emplace(id, std::move(entry)).second)
        throw InputError(fmt::format("the entry {} is there twice", id));
      return;
    }
    if (!listed_.insert(op).second) throw InputError(fmt::format("{} is listed twice", op));
    read_operator(json, op, known);
  }

  Baseline take() { return std::move(baseline_); }

 private:
  void read_header(const Json& json) {
    const std::int64_t format = as_integer(json.at(kFormatKey), kFormatKey);
    if (format != kBaselineFormat) {
      throw InputError(
          fmt::format("the baseline has format {}, and this opvet reads format {}", format, kBaselineFormat));
    }
    expect_object(json, "a baseline's first line", {kFormatKey});
    has_header_ = true;
  }

  Baseline baseline_;
  std::set<std::string> listed_;
  bool has_header_ = false;
};

/// What a reviewer reads comes first, and the long call last.
Json to_json(const BaselineEntry& entry) {
  Json json = {{"op", entry.call.op}, {"rule", name_of(entry.rule)}};
  if (!entry.concerns.empty()) json["concerns"] = entry.concerns;
  json["severity"] = name_of(entry.severity);
  json["comment"] = entry.comment;
  json["id"] = entry.id;
  json["check"] = entry.check;
  write_conditions(entry, json);
  if (entry.flaky) json["flaky"] = true;
  json["call"] = to_json(entry.call);
  return json;
}

Json to_json(const std::string& op, const BaselineOperator& known) {
  Json json = {{"op", op}};
  if (!known.unchecked.empty()) json["unchecked"] = known.unchecked;
  if (!known.unchecked.empty() || !known.comment.empty()) json["comment"] = known.comment;
  json["schema"] = known.schema;
  if (known.revision > 1) json["revision"] = known.revision;
  if (!known.loaded.empty()) json["loaded"] = known.loaded;
  write_conditions(known, json);
  if (!known.accepted.empty()) json["accepted"] = known.accepted;
  for (const KeptCall& kept : known.kept) json["kept"].push_back(to_json(kept));
  return json;
}

}  // namespace

const BaselineOperator* Baseline::find(const std::string& op) const {
  const auto found = operators.find(op);
  return found == operators.end() ? nullptr : &found->second;
}

const BaselineEntry* Baseline::find(const Finding& finding) const {
  const BaselineOperator* known = find(finding.op);
  if (known == nullptr) return nullptr;
  const auto found = known->entries.find(finding.id());
  return found == known->entries.end() ? nullptr : &found->second;
}

bool Baseline::knows(const std::string& op, std::string_view schema) const {
  const BaselineOperator* known = find(op);
  return known != nullptr && known->schema == schema;
}

Baseline parse_baseline(std::string_view text, const std::string& file) {
  Parser parser;
  for_each_json_object(text, file, "record",
                       [&](const Json& json, const FileLine& /*where*/) { parser.add(json); });
  return parser.take();
}

Baseline read_baseline(const std::string& path) { return parse_baseline(read_text_file(path), path); }

std::string to_text(const Baseline& baseline) {
  std::string text = dump({{kFormatKey, kBaselineFormat}}) + "\n";
  for (const auto& [op, known] : baseline.operators) {
    std::vector<std::string> lines;
    for (const auto& [id, entry] : known.entries) lines.push_back(dump(to_json(entry)) + "\n");
    std::ranges::sort(lines);
    text += dump(to_json(op, known)) + "\n";
    for (const std::string& line : lines) text += line;
  }
  return text;
}

}  // namespace opvet
