#include "checker/derivatives/failure.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/variants/layouts.h"
#include "checker/variants/retype.h"
#include "checker/variants/sweep.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

class Diagnosis {
 public:
  Diagnosis(const Derivatives& analysis, const Pass& pass, const Raised& raised)
      : analysis_(analysis), pass_(pass), raised_(raised) {}

  /// The text goes on with the exception's message.
  Fault of(const Trial& trial) const {
    const std::string mode = pass_.forward ? "forward AD" : "backward";
    const std::string raises = mode + pass_.when + " raises";
    if (const auto lower = trial.call().context.autocast) {
      Context context = trial.call().context;
      context.autocast.reset();
      const Variant plain = vary(trial, trial.values(), context);
      if (plain && plain->accepted() && !works_on(plain)) return of(*plain);
      // Without autocast it may take single precision only.
      const Variant single = vary(trial, in_precision(trial.values(), Dtype::Float32), context);
      if (!works_on(plain) && single && single->accepted() && !works_on(single)) return of(*single);
      return {Rule::DtypeAutocast, mode,
              fmt::format("accepts the call under {} autocast, but then {}", name_of(*lower), raises)};
    }
    if (const auto argument = layout_at_fault(trial)) {
      return {Rule::LayoutStrided, *argument,
              fmt::format("depends on layout: when {} not contiguous, {}",
                          argument->empty() ? "its arguments are" : *argument + " is", raises)};
    }
    if (are_dtypes_at_fault(trial)) {
      return {.rule = Rule::DtypeGrad,
              .text = "accepts these dtypes, but " + raises,
              .combination = Case(trial, Change::None).line(mode + " raises")};
    }
    return {Rule::AutogradRaises, "", "accepts the call, but " + raises};
  }

 private:
  bool works_on(const Variant& control) const {
    const auto is_floating = [&](std::size_t slot) { return is_inexact(control->tensor(slot).dtype); };
    if (!control || !control->accepted() || !std::ranges::all_of(pass_.slots, is_floating)) return false;
    const std::optional<Raised> raised = analysis_.failure_of(*control, pass_);
    return !raised || is_refusal(*raised, control->info());
  }

  /// The argument whose layout it is, or an empty name if it takes several.
  std::optional<std::string> layout_at_fault(const Trial& trial) const {
    const std::vector<Value> contiguous = all_contiguous(trial.values());
    if (contiguous == trial.values() || !works_on(vary(trial, contiguous))) return std::nullopt;
    for (std::size_t argument = 0; argument < contiguous.size(); ++argument) {
      if (contiguous[argument] == trial.values()[argument]) continue;
      std::vector<Value> values = contiguous;
      values[argument] = trial.values()[argument];
      const Variant alone = vary(trial, std::move(values));
      if (alone && alone->accepted() && !works_on(alone)) return trial.info().arguments[argument].name;
    }
    return "";
  }

  /// They are if the pass works with one dtype throughout, or if forward insists on the mix.
  bool are_dtypes_at_fault(const Trial& trial) const {
    const bool named = is_about(raised_, Topic::Dtypes);
    bool needs_mix = true;
    for (const Dtype dtype : {Dtype::Float32, Dtype::Float64, Dtype::Complex128}) {
      for (const Reaching reaching : {Reaching::Data, Reaching::Integers}) {
        const Variant control =
            vary(trial, without_mix(trial, dtype, reaching), {.seed = trial.call().context.seed});
        if (works_on(control)) return named || reaching == Reaching::Integers || mixes_dtypes(trial.values());
        needs_mix = needs_mix && !(control && control->accepted());
      }
    }
    return needs_mix && named;
  }

  const Derivatives& analysis_;
  const Pass& pass_;
  const Raised& raised_;
};

}  // namespace

void report_failure(const Trial& trial, const Derivatives& analysis, const Pass& pass, const Raised& raised,
                    Findings& findings) {
  // PyTorch has next to no arithmetic in float8, so no formula could run there.
  const bool lacks_kernels = has_any(trial.call().invented, Invented::RareDtype) && raised.in_pytorch &&
                             is_about(raised, Topic::Unsupported);
  if (findings.excuses(trial, raised)) return;
  if (lacks_kernels) return findings.not_applicable(raised.message);
  if (is_refusal(raised, trial.info())) return report_refusal(trial, pass.slots, raised, findings);
  Fault fault = Diagnosis(analysis, pass, raised).of(trial);
  fault.text += ": " + raised.message;
  fault.symptom = Symptom::Raises;
  fault.could_be_misuse = is_on_purpose(raised, trial.info());
  derivative_fault(trial, pass.forward ? analysis.tangent_slots() : analysis.slots(), fault, findings, raised)
      .finding.part = pass.forward ? CodePart::ForwardFormula : CodePart::Backward;
  findings.skipped(fmt::format("{} raises: {}", pass.forward ? "forward AD" : "backward", raised.message));
}

void report_refusal(const Trial& trial, const Indices& slots, const Raised& raised, Findings& findings) {
  if (is_about(raised, Topic::NeedsBackward))
    return findings.skipped("its backward cannot run under torch.autograd.grad: " + raised.message);
  if (raised.in_pytorch || is_about(raised, Topic::NoDerivative) || is_about(raised, Topic::Unsupported))
    return findings.not_applicable(raised.message);
  findings.skipped("its derivative is refused: " + raised.message);
  if (has_any(trial.call().invented, kUnusualChanges)) return;
  const Fault fault{Rule::AutogradRaises, "refusal",
                    "accepts a call and refuses its derivative, which is left unchecked: " + raised.message,
                    Symptom::Harmless};
  derivative_fault(trial, slots, fault, findings, raised);
}

bool try_pass(const Trial& trial, const Derivatives& analysis, const Pass& pass, Findings& findings) {
  const std::optional<Raised> raised = analysis.failure_of(trial, pass);
  if (raised) {
    report_failure(trial, analysis, pass, *raised, findings);
  } else {
    findings.compared();
  }
  return !raised;
}

Sighting& derivative_fault(const Trial& trial, const Indices& slots, const Fault& fault, Findings& findings,
                           std::optional<Raised> raised) {
  const auto is_held = [&](std::size_t slot) { return trial.slots()[slot].is_held; };
  const Variant marked = std::ranges::all_of(trial.marked(), is_held) && !slots.empty()
                             ? vary(trial, requiring_grad(trial, trial.values(), slots))
                             : nullptr;
  Sighting& sighting = findings.fault(marked ? *marked : trial, fault, std::move(raised));
  if (!slots.empty()) sighting.finding.part = CodePart::Backward;
  return sighting;
}

bool has_backward(const Trial& trial, Findings& findings) {
  const Derivatives& analysis = derivatives(trial);
  if (analysis.state() == Derivatives::State::Raises) {
    findings.skipped(analysis.reason());
  } else if (!analysis.runs()) {
    findings.not_applicable(analysis.reason());
  }
  return analysis.runs();
}

}  // namespace opvet
