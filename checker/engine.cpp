#include "checker/engine.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "checker/checks.h"
#include "checker/compare/values.h"
#include "checker/confirm.h"
#include "checker/each_size.h"
#include "checker/judge/filter.h"
#include "checker/judge/relations.h"
#include "checker/place.h"
#include "checker/run/on_device.h"
#include "checker/run/placement.h"
#include "checker/variants/sweep.h"
#include "model/error.h"
#include "subclass_wrapper/quiet_warnings.h"
#include "subclass_wrapper/shadow_storage.h"

namespace opvet {
namespace {

constexpr std::string_view kReducedNote =
    "a call of more than 65,536 elements had its variants and the costlier checks run on a reduced call";

/// Uninitialised memory holds NaN, and has a rule of its own.
bool has_nothing_to_compare(const Trial& trial) {
  if (!trial.accepted() || !holds_no_values(trial.expected())) return false;
  const Variant zeroed = vary_zeroed(trial, trial.values());
  return !zeroed || !zeroed->accepted() || holds_no_values(zeroed->expected());
}

std::vector<const Check*> wanted_checks(const Trial& trial, const CheckRequest& request) {
  std::vector<const Check*> checks = selected_checks(trial.settings());
  std::erase_if(checks, [&](const Check* check) {
    return (!request.only_check.empty() && request.only_check != check->name) || !is_for(*check, trial) ||
           (check->spans_calls && request.is_kept);
  });
  return checks;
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
  const std::vector<const Check*> checks = wanted_checks(*trial, request);
  const Reduction reduction = checks.empty() ? Reduction() : reduce(*trial);
  for (const Check* check : checks) {
    if (monitor.start_check(check->name))
      sink(check_at_each_size(*check, *trial, reduction, request, is_void));
  }
  OperatorResult of_variants = result_of_variants(reduction.small ? *reduction.small : *trial);
  if (reduction.small) of_variants.notes.emplace_back(kReducedNote);
  sink(std::move(of_variants));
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
