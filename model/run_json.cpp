#include "model/run_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "model/error.h"
#include "model/json_fields.h"
#include "model/run_fields.h"

namespace opvet {
namespace {

template <class T>
concept Mapping = requires { typename T::mapped_type; };
template <class T>
concept Sequence = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
concept Primitive = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

struct Writer {
  Json json = Json::object();

  template <class T>
  void always(const char* key, const T& value) {
    json[key] = write(value);
  }
  template <class T>
  void if_set(const char* key, const T& value) {
    if (!(value == T{})) always(key, value);
  }
  static void internal(const auto& /*value*/) {}

  static Json write(Invented invented) { return to_json(invented); }
  static Json write(const Call& call) { return to_json(call); }
  static Json write(Support support) { return support == Support::Yes; }
  template <class T>
  static Json write(const T& value) {
    if constexpr (Primitive<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (Sequence<T>) {
      Json array = Json::array();
      for (const auto& element : value) array.push_back(write(element));
      return array;
    } else {
      Writer inner;
      if constexpr (Mapping<T>) {
        for (const auto& [key, element] : value) inner.always(key.c_str(), element);
      } else {
        fields(inner, value);
      }
      return std::move(inner.json);
    }
  }
};

/// The enumerator up to `Last` that has this name.
template <auto Last>
std::optional<decltype(Last)> parse_up_to(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(Last); ++i) {
    if (const auto value = static_cast<decltype(Last)>(i); name_of(value) == name) return value;
  }
  return std::nullopt;
}

struct Reader {
  const Json& json;
  bool refuses_unknown_keys = false;  ///< Those of a call that is a field of `json`.

  template <class T>
  void always(const char* key, T& value) const {
    if_set(key, value);
  }
  template <class T>
  void if_set(const char* key, T& value) const {
    if (const Json* field = find_field(json, key)) read(*field, key, value);
  }
  void if_set(const char* key, Call& call) const {
    const Json* field = find_field(json, key);
    if (field != nullptr)
      call = refuses_unknown_keys ? call_from_json(*field) : call_from_json(without_unknown_keys(*field));
  }
  static void internal(auto& /*value*/) {}

  [[noreturn]] static void refuse(const Json& field, const char* key) {
    throw InputError(fmt::format("'{}' cannot be {}", key, quote(field)));
  }
  template <class T>
  static T named(std::optional<T> (*parse)(std::string_view), const Json& field, const char* key) {
    const std::optional<T> value = parse(as_string(field, key));
    if (!value) refuse(field, key);
    return *value;
  }

  static void read(const Json& field, const char* key, Rule& rule) {
    rule = rule_of_report(as_string(field, key));
  }
  static void read(const Json& field, const char* key, Status& status) {
    status = named(parse_up_to<Status::Error>, field, key);
  }
  // These only describe a finding, so a word of a later release leaves the default.
  static void read(const Json& field, const char* key, Standing& standing) {
    standing = parse_up_to<Standing::Exotic>(as_string(field, key)).value_or(standing);
  }
  static void read(const Json& field, const char* key, Symptom& symptom) {
    symptom = parse_up_to<Symptom::Misleads>(as_string(field, key)).value_or(symptom);
  }
  static void read(const Json& field, const char* key, CodePart& part) {
    part = parse_up_to<CodePart::Decomposition>(as_string(field, key)).value_or(part);
  }
  static void read(const Json& field, const char* key, Placed& placed) {
    placed = parse_up_to<Placed::AtDefinition>(as_string(field, key)).value_or(placed);
  }
  static void read(const Json& field, const char* /*key*/, Invented& invented) {
    invented = invented_from_json(without_unknown_changes(field));
  }
  static void read(const Json& field, const char* key, Severity& severity) {
    severity = named(parse_severity, field, key);
  }
  static void read(const Json& field, const char* key, std::string& text) { text = as_string(field, key); }
  static void read(const Json& field, const char* key, bool& flag) { flag = as_bool(field, key); }
  static void read(const Json& field, const char* key, Support& support) {
    support = as_bool(field, key) ? Support::Yes : Support::No;
  }
  template <class T>
  static void read(const Json& field, const char* key, T& value) {
    if constexpr (Primitive<T>) {
      if (std::is_integral_v<T> ? !field.is_number_integer() : !field.is_number()) refuse(field, key);
      value = field.get<T>();
    } else if constexpr (Sequence<T>) {
      if (!field.is_array()) refuse(field, key);
      for (const Json& element : field) read(element, key, value.emplace_back());
    } else {
      if (!field.is_object()) refuse(field, key);
      if constexpr (Mapping<T>) {
        for (auto item = field.begin(); item != field.end(); ++item)
          read(item.value(), key, value[item.key()]);
      } else {
        const Reader inner{field};
        fields(inner, value);
      }
    }
  }
};

const Json& list_field(const Json& json, const char* key) {
  const Json& list = required_field(json, key, "a report");
  if (!list.is_array()) Reader::refuse(list, key);
  return list;
}

Finding finding_from_json(const Json& json) {
  Finding finding;
  Reader::read(json, "findings", finding);
  for (const char* key : {"op", "rule", "severity", "call"}) required_field(json, key, "a finding");
  if (!json.contains("symptom")) finding.symptom = info_of(finding.rule).symptom;
  if (json.contains("cause_id") && json["cause_id"] != finding.cause_id())
    finding.shared_cause_id = as_string(json["cause_id"], "cause_id");
  return finding;
}

OperatorResult operator_from_json(const Json& json) {
  OperatorResult result;
  Reader::read(json, "operators", result);
  result.op = as_string(required_field(json, "op", "an operator"), "op");
  return result;
}

}  // namespace

Json to_json(const Finding& finding) {
  Writer writer;
  writer.always("id", finding.id());
  writer.always("cause_id", finding.cause_id());
  fields(writer, finding);
  return std::move(writer.json);
}

Json to_json(const KeptCall& kept) { return Writer::write(kept); }

KeptCall kept_call_from_json(const Json& json) {
  expect_object(json, "a kept call", {"concluded", "faults", "dtypes", "results", "call"});
  required_field(json, "call", "a kept call");
  // Unlike a report, a baseline is edited by hand, so an unknown key is a mistake.
  const Reader reader{json, /*refuses_unknown_keys=*/true};
  KeptCall kept;
  fields(reader, kept);
  return kept;
}

Json to_json(const OperatorResult& result) {
  Writer writer;
  writer.always("op", result.op);
  writer.always("status", result.status());
  writer.if_set("reason", result.status_reason());
  writer.always("gaps", result.gaps());
  fields(writer, result);
  if (writer.json.contains("fuzz")) {
    writer.json["fuzz"]["cases_per_second"] = result.fuzz.cases_per_second();
    writer.json["fuzz"]["accepted_share"] = result.fuzz.accepted_share();
  }
  return std::move(writer.json);
}

Json to_json(const Run& run) {
  Writer writer;
  writer.always("format", kReportFormat);
  fields(writer, run);
  Json operators = Json::array();
  Json findings = Json::array();
  for (const OperatorResult& result : run.operators) {
    operators.push_back(to_json(result));
    for (const Finding& finding : result.findings) findings.push_back(to_json(finding));
  }
  writer.json["operators"] = std::move(operators);
  writer.json["findings"] = std::move(findings);
  return std::move(writer.json);
}

Run run_from_json(const Json& json) {
  if (!json.is_object()) throw InputError("a report must be an object");
  const std::int64_t format = as_integer(required_field(json, "format", "a report"), "format");
  if (format != kReportFormat) {
    throw InputError(
        fmt::format("the report has format {}, and this opvet reads format {}", format, kReportFormat));
  }
  Run run;
  Reader::read(json, "report", run);
  for (const Json& entry : list_field(json, "operators")) run.operators.push_back(operator_from_json(entry));
  std::ranges::sort(run.operators, {}, &OperatorResult::op);
  for (const Json& entry : list_field(json, "findings")) {
    Finding finding = finding_from_json(entry);
    const auto owner = std::ranges::lower_bound(run.operators, finding.op, {}, &OperatorResult::op);
    if (owner == run.operators.end() || owner->op != finding.op) {
      throw InputError(fmt::format("a finding is of {}, which is not among the operators", finding.op));
    }
    owner->findings.push_back(std::move(finding));
  }
  return run;
}

}  // namespace opvet
