// Each struct of a run lists its fields once, for the JSON report and the binary codec, writing and reading
// alike. Readers of the report ignore keys that they don't know and default the absent ones, so a new field
// needs no new format. An operator's name and findings are not listed: the report keeps them elsewhere.
// An `internal` field passes between processes, and is in no report.
#pragma once

#include "model/maybe_const.h"
#include "model/run.h"

namespace opvet {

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

void fields(auto& io, MaybeConst<ErrorMap> auto& map) {
  io.always("shape", map.shape);
  io.always("rows", map.rows);
}

void fields(auto& io, MaybeConst<Recipe> auto& recipe) {
  io.always("parameters", recipe.parameters);
  io.if_set("written", recipe.written);
  io.if_set("held", recipe.held);
  io.if_set("differentiated", recipe.differentiated);
  io.if_set("reference", recipe.reference);
  io.if_set("forms", recipe.forms);
  io.if_set("sums", recipe.sums);
}

void fields(auto& io, MaybeConst<Finding> auto& finding) {
  io.always("op", finding.op);
  io.always("rule", finding.rule);
  io.always("severity", finding.severity);
  io.always("standing", finding.standing);
  io.if_set("why_exotic", finding.why_exotic);
  io.always("invented", finding.invented);
  io.always("inherited", finding.inherited);
  io.always("symptom", finding.symptom);
  io.internal(finding.shared_cause_id);
  io.always("check", finding.check);
  io.always("message", finding.message);
  io.always("concerns", finding.concerns);
  io.always("wrapped", finding.wrapped);
  io.always("trace", finding.trace);
  io.always("cause", finding.cause);
  io.always("location", finding.location);
  io.always("part", finding.part);
  io.if_set("placed", finding.placed);
  io.if_set("error_map", finding.error_map);
  io.if_set("recipe", finding.recipe);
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
  io.internal(outcome.errors);
  io.internal(outcome.parts);
}

void fields(auto& io, MaybeConst<Waived> auto& waived) {
  io.always("rule", waived.rule);
  io.if_set("concerns", waived.concerns);
  io.always("reason", waived.reason);
}

void fields(auto& io, MaybeConst<DtypeTerm> auto& term) {
  io.internal(term.argument);
  io.internal(term.form);
  io.internal(term.dtype);
  io.internal(term.element);
  io.internal(term.is_default);
}

void fields(auto& io, MaybeConst<DtypeRow> auto& row) {
  io.internal(row.combination.terms);
  io.internal(row.combination.default_dtype);
  io.internal(row.combination.autocast);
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

void fields(auto& io, MaybeConst<KeptCall> auto& kept) {
  io.always("concluded", kept.concluded);
  io.if_set("faults", kept.faults);
  io.if_set("dtypes", kept.dtypes);
  io.if_set("results", kept.results);
  io.if_set("lapsed", kept.lapsed);
  io.if_set("call_text", kept.call_text);
  io.always("call", kept.call);
}

void fields(auto& io, MaybeConst<OperatorResult> auto& result) {
  io.always("calls", result.calls);
  io.always("rejected", result.rejected);
  io.if_set("last_error", result.reason);
  io.if_set("source", result.source);
  io.if_set("schema", result.schema);
  io.if_set("defined_at", result.defined_at);
  io.if_set("described_at", result.described_at);
  io.always("checks", result.checks);
  io.if_set("waived", result.waived);
  io.if_set("dtypes", result.dtypes);
  io.if_set("fuzz", result.fuzz);
  io.if_set("failure", result.failure);
  io.if_set("accepted", result.accepted);
  io.if_set("refused", result.refused);
  io.if_set("kept", result.kept);
  io.internal(result.this_call);
  io.internal(result.notes);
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
  io.always("complete", environment.complete);
  io.if_set("triton_interpreter", environment.triton_interpreter);
}

void fields(auto& io, MaybeConst<Run> auto& run) {
  io.always("environment", run.environment);
  io.always("shard", run.shard);
  io.always("partial", run.partial);
  io.always("seconds", run.seconds);
  io.always("notes", run.notes);
}

}  // namespace opvet
