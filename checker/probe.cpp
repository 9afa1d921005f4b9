// One plain execution, for the generators of calls.
#include <algorithm>

#include "checker/compare/values.h"
#include "checker/derivatives/derivatives.h"
#include "checker/engine.h"
#include "checker/judge/findings.h"
#include "checker/run/placement.h"
#include "checker/weigh.h"
#include "model/error.h"
#include "op_registry/tensors/convert.h"
#include "subclass_wrapper/quiet_warnings.h"

namespace opvet {
namespace {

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
  if (info.is_python()) {
    for (const at::Tensor& tensor : outputs.tensors) values.push_back(describe(tensor, {TypeKind::Tensor}));
    for (const c10::IValue& value : outputs.others) values.push_back(describe(value, {TypeKind::Any}));
  }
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

/// A rejected guess reaches no check, so a sign of broken code is reported from here.
std::vector<Finding> findings_of_rejection(const Trial& trial) {
  Findings findings;
  if (is_about(trial.rejection(), Topic::Bug) || is_about(trial.rejection(), Topic::Aliases) ||
      trial.rejection().overrun)
    findings.rejected(trial, Promise::Nobody);
  std::vector<Finding> found = weigh(trial, std::move(findings.sightings()));
  for (Finding& finding : found) finding.check = kPlainRun;
  return found;
}

}  // namespace

Probe probe_call(const Subject& subject, const Call& call, const Settings& settings, ProbeDepth depth,
                 Monitor& monitor) {
  const QuietWarnings quiet;
  monitor.start_check(kPlainRun);
  Probe probe{Probe::Answer::Unbuildable};
  const FullPrecision precision(settings);
  const auto trial = placed(make_trial(subject, call, settings, monitor, 0, probe.error));
  if (!trial) return probe;
  if (!trial->accepted() && is_too_large(*trial, trial->rejection()))
    return {Probe::Answer::TooLarge, "it runs out of memory: " + trial->rejection().message};
  if (!trial->accepted()) {
    const bool is_here = why_not_here(*trial, trial->rejection()).empty();
    return {.answer = is_here ? Probe::Answer::Rejected : Probe::Answer::NotHere,
            .error = reason_of_rejection(*trial),
            .findings = findings_of_rejection(*trial),
            .steps = trial->kernel_steps()};
  }
  probe.steps = trial->kernel_steps();
  probe.answer = Probe::Answer::Accepted;
  probe.outputs = describe_outputs(subject.info, trial->expected(), depth == ProbeDepth::Data);
  probe.finite = is_finite(trial->expected());
  if (depth == ProbeDepth::Backward) {
    monitor.start_check("autograd");  // A crash from here on is of backward, and that check shows it again.
    probe.differentiable = derivatives(*trial).runs();
    const std::optional<Raised>& raised = derivatives(*trial).raised();
    probe.misfits = raised && (raised->overrun ? may_misfit(*trial, *raised->overrun)
                                               : is_about(*raised, Topic::GradientShape));
  }
  return probe;
}

}  // namespace opvet
