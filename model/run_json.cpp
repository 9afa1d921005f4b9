// Each struct lists its fields once, in a function that serves the writer and the reader alike. Readers ignore
// keys that they don't know and default the optional ones, so adding a field needs no new format.
#include "model/run_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "model/error.h"
#include "model/json_fields.h"
#include "model/maybe_const.h"

namespace opvet {
namespace {

void fields(auto& io, MaybeConst<Location> auto& location) {
  io.always("function", location.function);
  io.always("file", location.file);
  io.always("line", location.line);
}

void fields(auto& io, MaybeConst<FileLine> auto& where) {
  io.always("file", where.file);
  io.always("line", where.line);
}

void fields(auto& io, MaybeConst<ChoiceGrid> auto& grid) {
  io.always("tensors", grid.tensors);
  io.always("failing", grid.failing);
  io.always("passing", grid.passing);
  io.always("failing_count", grid.failing_count);
  io.always("total", grid.total);
}

void fields(auto& io, MaybeConst<Finding> auto& finding) {
  io.always("op", finding.op);
  io.always("rule", finding.rule);
  io.always("severity", finding.severity);
  io.always("check", finding.check);
  io.always("message", finding.message);
  io.always("concerns", finding.concerns);
  io.always("wrapped", finding.wrapped);
  io.always("trace", finding.trace);
  io.always("cause", finding.cause);
  io.always("location", finding.location);
  io.if_set("other_sites", finding.other_sites);
  io.if_set("choices", finding.choices);
  io.if_set("combinations", finding.combinations);
  io.if_set("help", finding.help);
  io.if_set("flaky", finding.flaky);
  io.always("baselined", finding.baselined);
  io.if_set("call_text", finding.call_text);
  io.always("call", finding.call);
}

void fields(auto& io, MaybeConst<Outcome> auto& outcome) {
  io.always("status", outcome.status);
  io.always("runs", outcome.runs);
  io.if_set("reason", outcome.reason);
}

void fields(auto& io, MaybeConst<Waived> auto& waived) {
  io.always("rule", waived.rule);
  io.if_set("concerns", waived.concerns);
  io.always("reason", waived.reason);
}

void fields(auto& io, MaybeConst<DtypeRow> auto& row) {
  io.always("inputs", row.inputs);
  io.if_set("forward", row.forward);
  io.if_set("backward", row.backward);
  io.if_set("real", row.real);
  io.if_set("inferred", row.inferred);
}

void fields(auto& io, MaybeConst<DtypeTable> auto& table) {
  io.if_set("rules", table.rules);
  io.if_set("autocast", table.autocast);
  io.always("rows", table.rows);
}

void fields(auto& io, MaybeConst<FuzzStats> auto& stats) {
  io.always("cases", stats.cases);
  io.always("accepted", stats.accepted);
  io.always("replayed", stats.replayed);
  io.always("seconds", stats.seconds);
}

void fields(auto& io, MaybeConst<OperatorResult> auto& result) {
  io.always("calls", result.calls);
  io.if_set("rejected", result.rejected);
  io.if_set("last_error", result.reason);
  io.if_set("source", result.source);
  io.if_set("schema", result.schema);
  io.if_set("defined_at", result.defined_at);
  io.if_set("described_at", result.described_at);
  io.always("checks", result.checks);
  io.if_set("waived", result.waived);
  io.if_set("dtypes", result.dtypes);
  io.if_set("fuzz", result.fuzz);
}

void fields(auto& io, MaybeConst<Shard> auto& shard) {
  io.always("index", shard.index);
  io.always("count", shard.count);
}

void fields(auto& io, MaybeConst<Environment> auto& environment) {
  io.always("opvet", environment.opvet);
  io.always("torch", environment.torch);
  io.always("host", environment.host);
  io.always("seed", environment.seed);
  io.always("command", environment.command);
  io.always("device", environment.device);
  io.always("variants", environment.variants);
  io.always("rules", environment.rules);
  io.always("checks", environment.checks);
  io.always("patterns", environment.patterns);
  io.always("libraries", environment.libraries);
  io.always("imports", environment.imports);
  io.always("specs", environment.specs);
  io.always("calls_files", environment.calls_files);
  io.always("selection", environment.selection);
}

void fields(auto& io, MaybeConst<Run> auto& run) {
  io.always("environment", run.environment);
  io.always("shard", run.shard);
  io.always("partial", run.partial);
  io.always("seconds", run.seconds);
  io.always("notes", run.notes);
}

template <class T>
concept Mapping = requires { typename T::mapped_type; };
template <class T>
concept Sequence = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
concept Primitive = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

struct Writer {
  Json json = Json::object();

  template <class T>
  void always(const char* key, const T& value) { json[key] = write(value); }
  template <class T>
  void if_set(const char* key, const T& value) {
    if (!(value == T{})) always(key, value);
  }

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

std::optional<Status> parse_status(std::string_view name) {
  for (const Status status : {Status::NotApplicable, Status::Unchecked, Status::Inconclusive, Status::Pass, Status::Fail}) {
    if (name_of(status) == name) return status;
  }
  return std::nullopt;
}

struct Reader {
  const Json& json;

  template <class T>
  void always(const char* key, T& value) const { if_set(key, value); }
  template <class T>
  void if_set(const char* key, T& value) const {
    if (const Json* field = find_field(json, key)) read(*field, key, value);
  }

  [[noreturn]] static void refuse(const Json& field, const char* key) {
    throw InputError(fmt::format("'{}' cannot be {}", key, quote(field)));
  }
  template <class T>
  static T named(std::optional<T> (*parse)(std::string_view), const Json& field, const char* key) {
    const std::optional<T> value = parse(as_string(field, key));
    if (!value) refuse(field, key);
    return *value;
  }

  static void read(const Json& field, const char* /*key*/, Call& call) { call = call_from_json(field); }
  static void read(const Json& field, const char* key, Rule& rule) { rule = named(parse_rule, field, key); }
  static void read(const Json& field, const char* key, Status& status) { status = named(parse_status, field, key); }
  static void read(const Json& field, const char* key, Severity& severity) { severity = named(parse_severity, field, key); }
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
        for (auto item = field.begin(); item != field.end(); ++item) read(item.value(), key, value[item.key()]);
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

}  // namespace

Json to_json(const Finding& finding) {
  Writer writer;
  writer.always("id", finding.id());
  fields(writer, finding);
  return std::move(writer.json);
}

Finding finding_from_json(const Json& json) {
  Finding finding;
  Reader::read(json, "findings", finding);
  for (const char* key : {"op", "rule", "severity", "call"}) required_field(json, key, "a finding");
  return finding;
}

Json to_json(const OperatorResult& result) {
  Writer writer;
  writer.always("op", result.op);
  writer.always("status", result.status());
  if (result.status() == Status::Unchecked) writer.always("reason", result.unchecked_reason());
  fields(writer, result);
  if (writer.json.contains("fuzz")) {
    writer.json["fuzz"]["cases_per_second"] = result.fuzz.cases_per_second();
    writer.json["fuzz"]["accepted_share"] = result.fuzz.accepted_share();
  }
  return std::move(writer.json);
}

OperatorResult operator_from_json(const Json& json) {
  OperatorResult result;
  Reader::read(json, "operators", result);
  result.op = as_string(required_field(json, "op", "an operator"), "op");
  return result;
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
    throw InputError(fmt::format("the report has format {}, and this opvet reads format {}", format, kReportFormat));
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
