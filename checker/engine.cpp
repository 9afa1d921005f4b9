#include "checker/engine.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <cmath>

#include "checker/checks.h"
#include "checker/core/autodiff.h"
#include "checker/core/trial.h"
#include "model/check_names.h"
#include "model/error.h"
#include "op_registry/tensors/convert.h"
#include "subclass_wrapper/quiet_warnings.h"
#include "subclass_wrapper/shadow_storage.h"

namespace opvet {
namespace {

class OnlyCheck final : public Monitor {
 public:
  explicit OnlyCheck(std::string_view name) : name_(name) {}
  bool start_check(std::string_view check) override { return name_.empty() || check == name_; }

 private:
  std::string_view name_;
};

/// Null, with the reason in `error`, if libtorch cannot build the call's tensors.
std::unique_ptr<Trial> make_trial(const Subject& subject, const Call& call, const Settings& settings,
                                  Monitor& monitor, std::int64_t position, std::string& error) {
  try {
    auto trial = std::make_unique<Trial>(subject, call, settings, monitor, position);
    if (!trial->accepted()) error = trial->rejection().message;
    return trial;
  } catch (const c10::Error&) {
    error = "its arguments cannot be built: " + describe_exception().message;
    return nullptr;
  }
}

OperatorResult run_check(const Check& check, const Trial& trial) {
  OperatorResult result{trial.info().name};
  Outcome outcome;
  try {
    outcome = check.run(trial, result);
  } catch (const std::exception&) {
    outcome = Outcome::inconclusive("the check could not finish: " + describe_exception().message);
  }
  for (Finding& finding : result.findings) finding.check = check.name;
  filter_findings(trial.subject().claims, trial.settings(), result);
  if (result.status() == Status::Fail) outcome.status = Status::Fail;
  result.checks.emplace(check.name, std::move(outcome));
  return result;
}

bool is_finite(const at::Tensor& tensor) {
  if (!tensor.defined() || tensor.is_meta() || tensor.is_nested() || !from_torch(tensor.scalar_type()))
    return true;
  const Elements elements = from_tensor(tensor).data.value_or(Elements{});
  const auto* values = std::get_if<std::vector<double>>(&elements);
  return values == nullptr || std::ranges::all_of(*values, [](double value) { return std::isfinite(value); });
}

/// One Value for each return value, rebuilt from the flat outputs.
std::vector<Value> describe_outputs(const OperatorInfo& info, const Outputs& outputs, bool with_data) {
  const auto describe = [&](const c10::IValue& value, const Type& type) -> Value {
    try {
      return from_ivalue(value, type, with_data);
    } catch (const InputError&) {
      return None{};
    }
  };
  std::vector<Value> values;
  auto other = outputs.others.begin();
  for (const Parameter& returned : info.returns) {
    List parts;
    for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
      if (outputs.places[i].result == std::ssize(values))
        parts.push_back(describe(outputs.tensors[i], returned.type));
    }
    while (returned.type.kind != TypeKind::Tensor && other != outputs.others.end() &&
           (returned.type.list || parts.empty())) {
      parts.push_back(describe(*other++, returned.type));
    }
    values.push_back(returned.type.list || parts.empty() ? Value(std::move(parts))
                                                         : std::move(parts.front()));
  }
  return values;
}

bool backward_runs(const Trial& trial) {
  try {
    if (trial.differentiated().empty()) return false;
    const Graph graph = record_graph(trial, trial.arguments().fresh(), trial.differentiated());
    return !graph.differentiable.empty() &&
           std::ranges::any_of(gradients(trial, graph, random_gradients(trial, graph)), &at::Tensor::defined);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void check_call(const Subject& subject, const Call& call, const Settings& settings, std::int64_t position,
                Monitor& monitor, const ResultSink& sink) {
  // Operators would warn about deprecations and missing derivatives on each of thousands of executions.
  const QuietWarnings quiet;
  const FaultTrap trap;
  monitor.start_check(kPlainRun);
  OperatorResult plain{subject.info.name};
  const auto trial = make_trial(subject, call, settings, monitor, position, plain.reason);
  const bool accepted = trial && trial->accepted();
  (accepted ? plain.calls : plain.rejected) = 1;
  sink(std::move(plain));
  for (const Check* check : selected_checks(settings)) {
    if (trial && (accepted || check->takes_rejected) && monitor.start_check(check->name))
      sink(run_check(*check, *trial));
  }
}

void filter_findings(const Claims& claims, const Settings& settings, OperatorResult& result) {
  std::erase_if(result.findings, [&](const Finding& finding) {
    if (!settings.rules.has(finding.rule)) return true;
    const auto waiver = std::ranges::find_if(claims.waivers, [&](const Waiver& candidate) {
      return candidate.rules.has(finding.rule) &&
             (candidate.concerns.empty() || candidate.concerns == finding.concerns);
    });
    if (waiver == claims.waivers.end()) return false;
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
  if (result.described_at.file.empty()) result.described_at = claims.where;
  if (result.calls > 0) result.reason.clear();
  for (const Check* check : selected_checks(settings)) {
    if (check->conclude == nullptr) continue;
    check->conclude(info, claims, result);
    for (Finding& finding : result.findings) {
      if (finding.check.empty()) finding.check = check->name;
    }
  }
  filter_findings(claims, settings, result);
  std::ranges::sort(result.findings, {},
                    [](const Finding& finding) { return std::tie(finding.rule, finding.concerns); });
}

OperatorResult check_calls(const Subject& subject, const std::vector<Call>& calls, const Settings& settings,
                           std::string_view only_check) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const auto restorer =
      c10::make_scope_exit([&, state = generator.get_state()] { generator.set_state(state); });
  OperatorResult result{subject.info.name};
  OnlyCheck monitor(only_check);
  for (std::int64_t position = 0; const Call& call : calls) {
    check_call(subject, call, settings, position++, monitor,
               [&](OperatorResult part) { merge(result, std::move(part)); });
  }
  conclude(subject.info, subject.claims, settings, result);
  return result;
}

Probe probe_call(const Subject& subject, const Call& call, const Settings& settings, ProbeDepth depth,
                 Monitor& monitor) {
  const QuietWarnings quiet;
  monitor.start_check(kPlainRun);
  Probe probe;
  const auto trial = make_trial(subject, call, settings, monitor, 0, probe.error);
  if (!trial || !trial->accepted()) return probe;
  probe.answer = Probe::Answer::Accepted;
  probe.outputs = describe_outputs(subject.info, trial->expected(), depth == ProbeDepth::Data);
  probe.finite = std::ranges::all_of(trial->expected().tensors, is_finite);
  probe.differentiable = depth == ProbeDepth::Backward && backward_runs(*trial);
  return probe;
}

std::shared_ptr<const Subject> share_operator_subject(const OperatorInfo& info, Claims claims) {
  return std::make_shared<const Subject>(operator_subject(info, std::move(claims)));
}

}  // namespace opvet
