#include "checker/checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "checker/checks/all.h"
#include "checker/judge/findings.h"
#include "checker/run/device.h"
#include "checker/variants/sweep.h"
#include "model/error.h"
#include "model/text.h"

namespace opvet {
namespace {

bool is_wanted(const Check& check, const Settings& settings) {
  return !(check.rules & settings.rules).empty() &&
         (settings.checks.empty() || has(settings.checks, check.name)) &&
         (check.enabled == nullptr || check.enabled(settings));
}

/// Crashes, hangs and rejections are noticed in any check. With only those rules selected, running the call
/// in each dtype is all that there is to do.
void check_survival(const Trial& trial, Findings& findings) {
  findings.compared(std::ranges::count_if(sweep_of(trial).cases(), &Case::accepted));
}

bool has_backend_under_test(const Settings& settings) { return !is_cpu(settings.device); }

bool only_runtime_selected(const Settings& settings) {
  return (settings.rules - RuleSet::parse({"runtime"})).empty();
}

std::string_view why_it_cannot_run(const Check& check, const Settings& settings) {
  if (check.needs_python && !settings.in_python) return "needs Python: run `python -m opvet` instead";
  if ((check.rules & settings.rules).empty()) return "has no rule left after --select and --ignore";
  if (is_wanted(check, settings)) return {};
  return check.enabled == has_backend_under_test ? "needs --device"
                                                 : "runs only alone; every other check does its work too";
}

}  // namespace

std::span<const Check> all_checks() {
  // Of two checks that show one fault on one call, the earlier explains it.
  static const std::vector<Check> kChecks = {
      {.name = "forward", .rules = RuleSet::parse({"composite"}), .run = check_forward, .takes_large = true},
      {.name = "mode", .rules = RuleSet::parse({"composite"}), .run = check_mode, .takes_large = true},
      {.name = "backward",
       .rules = RuleSet::parse({"composite"}),
       .run = check_backward,
       .starts_derivative = true,
       .takes_large = true},
      {.name = "forward-ad",
       .rules = RuleSet::parse({"composite"}),
       .run = check_forward_ad,
       .starts_derivative = true,
       .takes_large = true},
      {.name = "double-backward",
       .rules = RuleSet::parse({"composite"}),
       .run = check_double_backward,
       .starts_derivative = true},
      {.name = "meta",
       .rules = RuleSet::parse({"dtype/meta", "meta"}),
       .run = check_meta,
       .takes_rejected = true,
       .takes_large = true,
       .run_unexecuted = check_meta_unexecuted},
      {.name = "declared",
       .rules = {Rule::DtypeDeclared, Rule::MetaShape},
       .run = check_declared,
       .sum_up = name_declared_rules,
       .takes_large = true,
       .run_unexecuted = check_declared_unexecuted},
      {.name = "promotion",
       .rules = {Rule::DtypePromotion},
       .run = check_promotion,
       .sum_up = name_observed_rules},
      {.name = "overloads", .rules = {Rule::DtypePromotion}, .run = check_overloads, .takes_rejected = true},
      {.name = "autocast",
       .rules = {Rule::DtypeAutocast, Rule::DtypeAutocastInput},
       .run = check_autocast,
       .takes_rejected = true,
       .needs_cpu = "only CPU's autocast is tried"},
      {.name = "autograd",
       .rules = {Rule::AutogradMissing, Rule::AutogradRaises, Rule::AutogradNoTangent},
       .run = check_autograd,
       .starts_derivative = true,
       .is_cheap = true,
       .takes_large = true},
      {"grad-dtype", {Rule::DtypeGrad}, check_grad_dtype},
      {.name = "backend",
       .rules = {Rule::DtypeBackend, Rule::BackendResult},
       .run = check_backend,
       .enabled = has_backend_under_test,
       .takes_large = true},
      {.name = "gradient", .rules = {Rule::AutogradWrong}, .run = check_gradient, .is_cheap = true},
      {.name = "second", .rules = {Rule::AutogradSecond}, .run = check_second, .starts_derivative = true},
      {.name = "backward-writes",
       .rules = {Rule::AutogradMutation},
       .run = check_backward_writes,
       .takes_large = true},
      {.name = "schema",
       .rules = {Rule::SchemaMutation, Rule::SchemaAlias},
       .run = check_schema,
       .takes_large = true},
      {.name = "version", .rules = {Rule::SchemaVersion}, .run = check_version, .takes_large = true},
      {.name = "unused-write",
       .rules = {Rule::SchemaUnusedWrite},
       .run = check_unused_write,
       .spans_calls = true,
       .is_refutable = true},
      {"overlap", {Rule::SchemaOverlap}, check_overlap},
      {.name = "layout", .rules = {Rule::LayoutStrided}, .run = check_layout, .takes_large = true},
      {.name = "uninitialized",
       .rules = {Rule::LayoutUninitialized},
       .run = check_uninitialized,
       .is_cheap = true,
       .takes_large = true,
       .needs_cpu = "a device's new memory cannot be filled with junk"},
      {.name = "bounds",
       .rules = {Rule::LayoutBounds},
       .run = check_bounds,
       .is_cheap = true,
       .takes_large = true,
       .needs_cpu = "a device's memory cannot be fenced"},
      {.name = "reference",
       .rules = {Rule::ValuesReference},
       .run = check_reference,
       .is_cheap = true,
       .takes_large = true},
      {.name = "precision",
       .rules = {Rule::ValuesPrecision},
       .run = check_precision,
       .is_cheap = true,
       .takes_large = true},
      {.name = "position", .rules = {Rule::ValuesPosition}, .run = check_position, .is_cheap = true},
      {.name = kChangedCheck, .rules = {Rule::ValuesChanged}, .run = check_changed, .takes_large = true},
      {.name = "determinism",
       .rules = {Rule::StateNondeterministic},
       .run = check_determinism,
       .is_cheap = true,
       .takes_large = true},
      {"history", {Rule::StateHistory}, check_history},
      {.name = "global", .rules = {Rule::StateGlobal}, .run = check_global, .takes_large = true},
      {.name = "leak",
       .rules = {Rule::StateLeak},
       .run = check_leak,
       .spans_calls = true,
       .needs_cpu = "a device's memory is not counted"},
      {"vmap", {Rule::TransformVmap}, check_vmap},
      {"batched-derivatives", {Rule::TransformVmap}, check_batched_derivatives},
      {"functionalize", {Rule::TransformFunctionalize}, check_functionalize},
      {.name = "symbolic",
       .rules = {Rule::TransformSymbolic},
       .run = check_symbolic,
       .needs_python = true,
       .spans_calls = true,
       .run_unexecuted = check_symbolic_unexecuted},
      {.name = "compile",
       .rules = {Rule::TransformCompile},
       .run = check_compile,
       .needs_python = true,
       .spans_calls = true},
      {.name = "decomposition",
       .rules = {Rule::TransformDecomposition},
       .run = check_decomposition,
       .is_cheap = true,
       .needs_python = true},
      {.name = "runtime",
       .rules = RuleSet::parse({"runtime"}),
       .run = check_survival,
       .enabled = only_runtime_selected,
       .takes_large = true},
  };
  return kChecks;
}

void keep_only_checks(std::vector<std::string> names, Settings& settings) {
  if (names.empty()) return;
  for (std::string& name : names) name = std::string(trim(name));
  std::vector<std::string> known;
  RuleSet rules = RuleSet::parse({"runtime"});
  for (const Check& check : all_checks()) {
    known.emplace_back(check.name);
    if (has(names, check.name)) rules = rules | check.rules;
  }
  settings.checks = names;
  settings.rules = settings.rules & rules;
  for (const std::string& name : names) {
    const auto check = std::ranges::find(all_checks(), name, &Check::name);
    if (check == all_checks().end()) {
      const std::string hint = did_you_mean(name, known);
      throw InputError(
          fmt::format("unknown check '{}'{}", name,
                      hint.empty() ? fmt::format("; the checks are {}", fmt::join(known, ", ")) : hint));
    }
    if (const std::string_view why = why_it_cannot_run(*check, settings); !why.empty())
      throw InputError(fmt::format("the check '{}' {}", name, why));
  }
}

std::vector<const Check*> selected_checks(const Settings& settings) {
  std::vector<const Check*> selected;
  for (const Check& check : all_checks()) {
    if (is_wanted(check, settings) && (settings.in_python || !check.needs_python)) selected.push_back(&check);
  }
  return selected;
}

std::string_view note_on_python(const Settings& settings) {
  const auto is_left_out = [&](const Check& check) {
    return check.needs_python && is_wanted(check, settings);
  };
  if (settings.in_python || std::ranges::none_of(all_checks(), is_left_out)) return {};
  return "symbolic sizes, AOTAutograd and decompositions need Python, and were not checked; `python -m "
         "opvet` and "
         "`opvet.check` check them";
}

std::map<std::string, std::vector<std::string>> rules_by_check(const Settings& settings) {
  std::map<std::string, std::vector<std::string>> rules;
  for (const Check* check : selected_checks(settings))
    rules[std::string(check->name)] = (check->rules & settings.rules).names();
  return rules;
}

}  // namespace opvet
