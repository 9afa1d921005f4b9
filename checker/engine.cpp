#include "checker/engine.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <set>

#include "checker/checks.h"
#include "checker/compare/values.h"
#include "checker/confirm.h"
#include "checker/judge/relations.h"
#include "checker/place.h"
#include "checker/recipe.h"
#include "checker/reduce.h"
#include "checker/run/on_device.h"
#include "checker/run/placement.h"
#include "checker/variants/sweep.h"
#include "checker/weigh.h"
#include "model/error.h"
#include "op_registry/binding.h"
#include "subclass_wrapper/quiet_warnings.h"
#include "subclass_wrapper/shadow_storage.h"

namespace opvet {
namespace {

constexpr std::string_view kNoSmallerCall =
    "the call is too large for this check, and no smaller one would do; give one too";
constexpr std::string_view kNotReduced =
    "the call is too large for this check, and without variants it is not reduced";
constexpr std::string_view kReducedNote =
    "a call of more than 65,536 elements had its variants and the costlier checks run on a reduced call, and "
    "the rest at full size";

/// Uninitialised memory holds NaN, and has a rule of its own.
bool has_nothing_to_compare(const Trial& trial) {
  if (!trial.accepted() || !holds_no_values(trial.expected())) return false;
  const Variant zeroed = vary_zeroed(trial, trial.values());
  return !zeroed || !zeroed->accepted() || holds_no_values(zeroed->expected());
}

bool is_unexecuted(const Trial& trial) {
  return !trial.accepted() && !why_not_here(trial, trial.rejection()).empty();
}

bool is_for(const Check& check, const Trial& trial) {
  if (is_unexecuted(trial)) return check.run_unexecuted != nullptr && trial.call().origin != Origin::Guessed;
  return (trial.accepted() || (check.takes_rejected && !trial.rejection().overrun)) &&
         (check.is_cheap || !has_any(trial.call().invented, kFarChanges));
}

/// What the reader of a run in Triton's interpreter should know of this call.
void note_interpreter(const Trial& trial, OperatorResult& result) {
  const OperatorInfo& info = trial.info();
  if (trial.kernel_steps() > 0) {
    result.notes.emplace_back(kInterpreterNote);
  } else if (trial.settings().triton_interpreter && trial.accepted() && info.has_kernel("CUDA") &&
             !is_pytorchs(info) && element_count(trial.call()) > 0) {
    result.notes.push_back(info.name +
                           " launched no Triton kernel; if it has a CPU kernel, only that was checked");
  }
}

/// The findings, graded and filtered, and the rest of what was written down.
OperatorResult result_of(const Trial& trial, std::string_view check, Findings& findings) {
  OperatorResult result{trial.info().name};
  for (const Sighting& sighting : findings.sightings()) {
    if (sighting.as_written) result.this_call.faults.push_back(sighting.finding.id());
  }
  result.findings = weigh(trial, std::move(findings.sightings()));
  for (Finding& finding : result.findings) finding.check = check;
  filter_findings(trial.subject().claims, trial.settings(), result);
  for (Finding& finding : result.findings) {
    place(trial, finding);
    complete_recipe(trial, finding);
  }
  result.dtypes = std::move(findings.dtypes());
  result.notes = findings.run_notes();
  return result;
}

/// The dtype of all the floating tensors, if they have one and nothing else bears on it.
std::optional<Dtype> sole_floating_dtype(const Combination& combination) {
  std::set<Dtype> dtypes;
  for (const DtypeTerm& term : combination.terms) {
    if (term.is_tensor() && is_inexact(term.dtype)) dtypes.insert(term.dtype);
  }
  const bool is_plain = dtypes.size() == 1 && !combination.autocast && !combination.default_dtype;
  return is_plain && kind_of(*dtypes.begin()) == DtypeKind::Floating ? std::optional(*dtypes.begin())
                                                                     : std::nullopt;
}

/// A backward that gives up one dtype leaves every check with a conclusion, from the other dtypes.
void record_backward_dtypes(OperatorResult& result) {
  std::vector<std::string>& concluded = result.this_call.concluded;
  for (const DtypeRow& row : result.dtypes.rows) {
    const std::optional<Dtype> dtype = sole_floating_dtype(row.combination);
    if (!dtype || size_of(*dtype) == 1 || row.backward == Support::Untried) continue;
    const std::string name = "backward in " + std::string(name_of(*dtype));
    if (row.backward == Support::No) {
      result.this_call.lapsed[name] = "it raises";
    } else if (std::ranges::count(concluded, name) == 0) {
      concluded.push_back(name);
    }
  }
}

void observe(const Check& check, const Trial& trial, Findings& findings) {
  if (is_unexecuted(trial)) return check.run_unexecuted(trial, findings);
  if (!trial.subject().device || check.needs_cpu.empty()) return check.run(trial, findings);
  findings.skipped(std::string(check.needs_cpu));
  const std::shared_ptr<const Trial> on_cpu = moved_to(trial, std::nullopt);
  if (trial.subject().handle && on_cpu->accepted()) check.run(*on_cpu, findings);
}

OperatorResult run_check(const Check& check, const Trial& trial, const CheckRequest& request,
                         bool is_void = false) {
  const std::string name(check.name);
  OperatorResult result{trial.info().name};
  try {
    Findings findings(name == kChangedCheck ? request.recorded : std::vector<double>());
    observe(check, trial, findings);
    result = result_of(trial, name, findings);
    result.this_call.results = std::move(findings.results());
    result.checks[name] = findings.outcome();
  } catch (const std::exception&) {
    const Raised raised = describe_exception();
    result.checks[name] = is_about(raised, Topic::OutOfMemory)
                              ? Outcome{Status::Unchecked, 0, "opvet's own work ran out of memory"}
                              : Outcome{Status::Error, 0, raised.message};
  }
  Outcome& outcome = result.checks[name];
  if (is_void && outcome.concluded()) outcome = {Status::Inconclusive, 0, std::string(kNothingToCompare)};
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::Error) outcome.errors.push_back(finding.id());
  }
  // Whether it concludes says nothing of the operator, and would make a baseline's second update differ from
  // its first.
  if (name == kChangedCheck) return result;
  if (check.spans_calls) {
    result.this_call = {};
    return result;
  }
  if (outcome.concluded()) {
    result.this_call.concluded = {name};
    record_backward_dtypes(result);
  } else if (outcome.is_open() || (check.rules - trial.settings().rules).empty()) {
    result.this_call.lapsed[name] = outcome.reason;
  }
  return result;
}

/// Whether the check runs on the call itself, whatever stands in for it.
bool runs_on_original(const Check& check, const Trial& trial) {
  return !trial.is_spared() || check.takes_large || (check.is_cheap && trial.spared() == Spared::Variants);
}

/// The check on the smaller calls that stand in for `trial`.
OperatorResult run_reduced(const Check& check, const Trial& trial, const Reduction& reduction) {
  OperatorResult result = run_check(check, *reduction.small, {});
  for (const auto& longer : reduction.long_ones) {
    if (check.is_cheap && !runs_on_original(check, trial)) merge(result, run_check(check, *longer, {}));
  }
  result.this_call.faults.clear();
  return result;
}

/// One check of one call, which may be large.
OperatorResult check_at_each_size(const Check& check, const Trial& trial, const Reduction& reduction,
                                  const CheckRequest& request, bool is_void) {
  const std::string name(check.name);
  // What a baseline recorded holds for the call itself alone.
  const bool is_reduced = reduction.small && name != kChangedCheck;
  OperatorResult result =
      is_reduced ? run_reduced(check, trial, reduction) : OperatorResult{trial.info().name};
  if (runs_on_original(check, trial) && !(is_reduced && request.is_too_large)) {
    OperatorResult original = run_check(check, trial, request, is_void);
    if (!is_reduced) return original;
    merge(result, std::move(original));
  } else if (!is_reduced) {
    result.checks[name] = {
        Status::Unchecked, 0,
        trial.settings().variants ? std::string(kNoSmallerCall) : std::string(kNotReduced)};
  } else if (Outcome& outcome = result.checks[name]; outcome.concluded() && outcome.reason.empty()) {
    outcome.reason = "on the reduced call " + describe_call(trial.info(), reduction.small->call());
    for (const auto& longer : reduction.long_ones) {
      if (check.is_cheap && !request.is_too_large)
        outcome.reason += ", and on " + describe_call(trial.info(), longer->call());
    }
  }
  return result;
}

OperatorResult plain_result(const Trial& trial, Promise promise, bool is_void) {
  Findings findings;
  if (!trial.accepted()) findings.rejected(trial, promise);
  OperatorResult result = result_of(trial, kPlainRun, findings);
  note_interpreter(trial, result);
  if (!trial.accepted()) {
    result.rejected = 1;
    result.reason = reason_of_rejection(trial);
    return result;
  }
  result.calls = 1;
  if (const std::string_view note = note_on_python(trial.settings()); !note.empty())
    result.notes.emplace_back(note);
  if (is_void && trial.call().origin == Origin::Given && !is_finite(trial.expected()))
    result.notes.push_back(trial.info().name +
                           " returns only NaN on a given call, so that call compares nothing");
  if ((!is_void || has_any(trial.call().invented, Invented::Empty)) && is_thorough(trial)) {
    result.this_call.call = trial.call();
    result.this_call.call.context.seed = trial.seed();
  }
  return result;
}

OperatorResult unbuildable_result(const Subject& subject, const Call& call, const Settings& settings,
                                  Promise promise, const std::string& error) {
  OperatorResult result{.op = subject.info.name, .rejected = 1, .reason = error};
  if (promise != Promise::Origin || !is_vouched_for(call)) return result;
  const Fault fault{Rule::RuntimeRejects, "", "cannot be given a call, as " + error, Symptom::Refusal};
  result.findings.push_back(make_finding(subject.info, subject.claims, call, settings.seed, fault));
  result.findings.back().check = kPlainRun;
  filter_findings(subject.claims, settings, result);
  return result;
}

/// The dtype variants that any check asked for: their rows of the table, and what the operator raised on
/// them.
OperatorResult result_of_variants(const Trial& trial) {
  Findings findings;
  std::vector<std::string> dtypes;
  for (const Case* one : sweep_of(trial).cases_so_far()) {
    findings.add_row(one->row());
    if (one->trial != &trial && !one->accepted) findings.rejected(*one->trial, Promise::Nobody);
    const Slot* first = first_floating_input(*one->trial);
    if (!one->accepted || one->change > Change::Uniform || first == nullptr || !trial.settings().variants)
      continue;
    const Dtype dtype = tensor_at(one->trial->values(), *first).dtype;
    if (size_of(dtype) > 1 && !has_nothing_to_compare(*one->trial)) dtypes.emplace_back(name_of(dtype));
  }
  OperatorResult result = result_of(trial, kPlainRun, findings);
  result.this_call.dtypes = std::move(dtypes);
  return result;
}

/// Checks calls of one subject in this process.
class LocalExecutor final : public Executor {
 public:
  LocalExecutor(const Subject& subject, const Settings& settings, Monitor& monitor)
      : subject_(subject), settings_(settings), monitor_(monitor) {}

  Probe probe(const Call& call, ProbeDepth depth) override {
    return probe_call(subject_, call, settings_, depth, monitor_);
  }

  OperatorResult check(const Call& call, const CheckRequest& request) override {
    OperatorResult result{subject_.info.name};
    check_call(subject_, call, settings_, request, monitor_,
               [&](OperatorResult part) { merge(result, std::move(part)); });
    return result;
  }

 private:
  const Subject& subject_;
  const Settings& settings_;
  Monitor& monitor_;
};

}  // namespace

void check_call(const Subject& subject, const Call& call, const Settings& settings,
                const CheckRequest& request, Monitor& monitor, const ResultSink& sink) {
  // Operators would warn about deprecations and missing derivatives on each of thousands of executions.
  const QuietWarnings quiet;
  monitor.start_check(kPlainRun);
  std::string error;
  const FullPrecision precision(settings);
  const auto trial = placed(make_trial(subject, call, settings, monitor, request.position, error));
  if (!trial) return sink(unbuildable_result(subject, call, settings, request.promise, error));
  const bool is_void = has_nothing_to_compare(*trial);
  sink(plain_result(*trial, request.promise, is_void));
  // By now the operator has installed any handler of its own, as a lazy import may, and this one goes before
  // it.
  const FaultTrap trap;
  const Reduction reduction = reduce(*trial);
  for (const Check* check : selected_checks(settings)) {
    const bool wanted = (request.only_check.empty() || request.only_check == check->name) &&
                        is_for(*check, *trial) && !(check->spans_calls && request.is_kept);
    if (wanted && monitor.start_check(check->name))
      sink(check_at_each_size(*check, *trial, reduction, request, is_void));
  }
  OperatorResult of_variants = result_of_variants(reduction.small ? *reduction.small : *trial);
  if (reduction.small) of_variants.notes.emplace_back(kReducedNote);
  sink(std::move(of_variants));
}

void filter_findings(const Claims& claims, const Settings& settings, OperatorResult& result) {
  std::erase_if(result.findings, [&](const Finding& finding) {
    if (!settings.rules.has(finding.rule)) return true;
    const Waiver* waiver = waiver_of(claims, finding);
    if (waiver == nullptr) return false;
    const Waived waived{finding.rule, finding.concerns, waiver->reason};
    if (std::ranges::find(result.waived, waived) == result.waived.end()) result.waived.push_back(waived);
    return true;
  });
}

void conclude(const OperatorInfo& info, const Claims& claims, const Settings& settings,
              OperatorResult& result) {
  result.op = info.name;
  result.schema = info.schema;
  result.defined_at = info.defined_at;
  result.this_call = {};
  if (result.described_at.file.empty()) result.described_at = claims.where;
  for (const Check* check : selected_checks(settings)) {
    if (check->sum_up != nullptr) check->sum_up(info, claims, result.dtypes);
    if (check->is_refutable) drop_refuted(check->name, result);
  }
  filter_findings(claims, settings, result);
  place_at_definition(info, result);
  relate_findings(result);
  for (auto& [name, outcome] : result.checks) {
    const auto parts = std::exchange(outcome.parts, {});
    const auto open = std::ranges::find_if(parts, [](const auto& part) { return !part.second.empty(); });
    if (open == parts.end() || outcome.status != Status::Pass) continue;
    outcome.status = Status::Inconclusive;
    outcome.reason = open->second;
  }
  for (const Finding& finding : result.findings) {
    for (auto& [name, outcome] : result.checks) {
      if (finding.severity == Severity::Error && std::ranges::count(outcome.errors, finding.id()) != 0)
        outcome.status = std::max(outcome.status, Status::Fail);
    }
  }
}

OperatorResult check_calls(const Subject& subject, const std::vector<Call>& calls, const Settings& settings,
                           std::string_view only_check, Monitor&& monitor) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const auto restorer =
      c10::make_scope_exit([&, state = generator.get_state()] { generator.set_state(state); });
  OperatorResult result{subject.info.name};
  LocalExecutor executor(subject, settings, monitor);
  const Call* current = nullptr;
  try {
    for (std::int64_t position = 0; const Call& call : calls) {
      current = &call;
      merge(result, executor.check(call, {.position = position++, .only_check = std::string(only_check)}));
    }
    confirm_findings(subject.info, subject.claims, executor, result.findings);
  } catch (const DeviceFault& fault) {
    const Fault crash{Rule::RuntimeCrash, "", "breaks its device for the rest of the process: " + fault.text};
    result.findings.push_back(make_finding(subject.info, subject.claims, *current, settings.seed, crash));
    result.findings.back().check = kPlainRun;
    result.reason = fault.text;
  }
  conclude(subject.info, subject.claims, settings, result);
  return result;
}

void require_reference(const OperatorInfo& info, const Claims& claims) {
  const std::string why = operator_subject(info, claims).why_no_reference;
  if (!why.empty()) throw InputError(claims.reference_where, why);
}

std::shared_ptr<const Subject> share_operator_subject(const OperatorInfo& info, Claims claims) {
  return std::make_shared<const Subject>(operator_subject(info, std::move(claims)));
}

}  // namespace opvet
