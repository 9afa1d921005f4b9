#include "checker/checks/transform/shared.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/compare/forms.h"
#include "checker/judge/relations.h"
#include "checker/run/inference.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

bool holds_numbers(const at::Tensor& tensor) {
  if (!tensor.defined()) return true;
  const std::optional<Dtype> dtype = from_torch(tensor.scalar_type());
  return is_dense(tensor) && dtype && kind_of(*dtype) != DtypeKind::Packed;
}

/// libtorch has no line numbers, so for its own operators the wording must tell.
bool explains(const Finding& finding, const Raised& raised) {
  const Location line = blame(raised.backtrace);
  if (finding.location.line != 0 && line.line != 0) return finding.location == line;
  return is_about(raised, Topic::CompositeFault);
}

/// The composite fault at the line that raised, whether or not its rule is selected.
std::optional<Sighting> composite_cause(const Trial& trial, const Transformation& transformation,
                                        const Raised& raised) {
  if (transformation.composite == nullptr || !raised.in_pytorch) return std::nullopt;
  Settings settings = trial.settings();
  settings.rules = RuleSet::parse({"composite"});
  const Trial wrapped(trial.subject(), trial.call(), settings, trial.monitor());
  if (!wrapped.accepted()) return std::nullopt;
  // A few choices find the line: each tensor wrapped alone, and all together.
  wrapped.spare(Spared::Variants);
  Findings findings;
  transformation.composite(wrapped, findings);
  for (Sighting& sighting : findings.sightings()) {
    if (explains(sighting.finding, raised)) return std::move(sighting);
  }
  return std::nullopt;
}

/// vmap cannot run an `out=` form, and whoever calls one has the functional form to call instead.
bool is_about_an_out_form(const Trial& trial, const Raised& raised) {
  const OperatorInfo* named = find_operator(operator_named_in(raised));
  return named != nullptr && named->is_aten() && named->name != trial.info().name &&
         std::ranges::any_of(named->arguments, &Parameter::is_out);
}

/// A feature that the author never promised, or that PyTorch does not have.
bool is_missing_feature(const Trial& trial, const Transformation& transformation, const Raised& raised) {
  if (transformation.rule == Rule::TransformVmap) {
    if (is_about_an_out_form(trial, raised)) return false;
    // A vmap rule may leave cases out. A derivative that does so under vmap alone is at fault.
    if (transformation.concerns.empty() && is_about(raised, Topic::Restricted)) return true;
    if (is_about(raised, Topic::NoVmapRule) || (raised.in_pytorch && is_about(raised, Topic::Unsupported)))
      return true;
  }
  if (!trial.subject().handle && is_about(raised, Topic::WritesCaptured)) return true;
  if (is_about(raised, Topic::NoMetaKernel)) {
    const OperatorInfo* lacking = find_operator(operator_named_in(raised));
    return lacking == nullptr || is_pytorchs(*lacking);
  }
  const bool by_nature = is_tagged_data_dependent(trial.info()) && is_pytorchs(trial.info());
  return is_refusal(raised, trial.info()) || (by_nature && is_about(raised, Topic::NeedsValues));
}

}  // namespace

Variant transformable(const Trial& trial, std::vector<Value> values, Findings& findings) {
  // The numbers that ATen's operators return describe a tensor, and a transform makes other tensors.
  if (trial.slots().empty() || trial.expected().empty() ||
      (trial.expected().tensors.empty() && trial.info().is_aten())) {
    findings.not_applicable("it takes no tensor, or has no result to compare");
  } else if (!has_separate_tensors(trial) ||
             !std::ranges::all_of(trial.arguments().originals(), holds_numbers) ||
             !std::ranges::all_of(trial.expected().tensors, holds_numbers)) {
    findings.not_applicable("its tensors are packed, are not dense, or share memory");
  } else if (trial.call().context.autocast) {
    findings.not_applicable("the call is under autocast");
  } else if (Variant zeroed = vary_zeroed(trial, std::move(values)); zeroed && zeroed->accepted()) {
    return zeroed;
  } else {
    findings.undecided("it raises when run again");
  }
  return nullptr;
}

bool is_seen_by_tracers(const Trial& trial, Findings& findings) {
  const bool is_replaced =
      is_pytorchs(trial.info()) && std::ranges::any_of(trial.info().arguments, &Parameter::is_out);
  if (is_replaced) findings.not_applicable("tracers put the functional form in its place");
  return !is_replaced;
}

bool can_be_traced(const Trial& trial, Findings& findings) {
  if (trial.subject().is_traced_through() && trial.kernel_steps() > 0) {
    findings.skipped("it launches a Triton kernel, and only Dynamo can trace that");
    return false;
  }
  const std::optional<Inference> fake = infer_by_fake(trial);
  if (!fake || !fake->inferred()) {
    // On a device it may well call a kernel by pointer, which Dynamo would step around.
    if (fake && trial.subject().is_traced_through() && fake->answer != Inference::Answer::Missing &&
        !trial.subject().device)
      return true;
    if (fake && fake->answer == Inference::Answer::DataDependent && is_tagged_data_dependent(trial.info())) {
      findings.not_applicable("it needs its arguments' values");
    } else {
      findings.skipped("it does not run on fake tensors");
    }
    return false;
  }
  const auto found = discrepancies(forms_of(trial.expected(), trial.info()), fake->forms);
  if (std::ranges::all_of(found, [](const Discrepancy& one) { return one.in == Discrepancy::In::Strides; }))
    return true;
  findings.skipped("fake tensors infer other results");
  return false;
}

void report_raise(const Trial& trial, const Transformation& transformation, const Raised& raised,
                  Findings& findings) {
  if (findings.excuses(trial, raised)) return;
  const std::string text = fmt::format("raises {}: {}", transformation.how, raised.message);
  const std::optional<Sighting> cause = composite_cause(trial, transformation, raised);
  if (cause ? waiver_of(trial.subject().claims, cause->finding) != nullptr
            : is_missing_feature(trial, transformation, raised))
    return findings.not_applicable("it " + text);
  const bool has_no_form = is_about(raised, Topic::NoFunctionalForm);
  const Fault fault{.rule = transformation.rule,
                    .concerns = transformation.concerns,
                    .text = text,
                    .symptom = has_no_form ? Symptom::LoudlyLacks : Symptom::Raises,
                    .doubt = transformation.doubt};
  Sighting& sighting = derivative_fault(trial, transformation.slots, fault, findings, raised);
  findings.skipped("it " + text);
  sighting.cause_is_known = cause ? cause->cause_is_known : has_no_form;
  if (!cause) return;
  sighting.finding.cause = cause->finding.cause;
  sighting.finding.shared_cause_id = cause->finding.id();  // `relate_findings` makes it the cause's.
}

bool compare_with_eager(const Attempt<Outputs>& actual, const Reference& eager,
                        const Transformation& transformation, Findings& findings, const Trial* blamed) {
  const Trial& trial = blamed != nullptr ? *blamed : eager.trial;
  if (!actual) {
    report_raise(trial, transformation, actual.raised(), findings);
    return false;
  }
  const Agreement agreement = agree(*actual, eager, Noise::Relaid);
  if (agreement.holds() || agreement.differs()) {
    findings.compared();
  } else {
    findings.undecided(agreement.doubt);
  }
  if (agreement.differs()) {
    const Mismatch& first = agreement.mismatches.front();
    const bool of_form =
        first.tensor && form_difference(actual->tensors[*first.tensor], eager.outputs.tensors[*first.tensor]);
    const bool of_gradient =
        first.tensor && eager.outputs.places[*first.tensor].kind == Outputs::Kind::Gradient;
    const Fault fault{.rule = transformation.rule,
                      .concerns = of_gradient ? "backward" : transformation.concerns,
                      .text = fmt::format("gives another result {}: {}", transformation.how, first.text),
                      .symptom = of_form ? Symptom::Metadata : Symptom::WrongValues,
                      .doubt = transformation.doubt,
                      .could_be_misuse = true};
    derivative_fault(trial, transformation.slots, fault, findings);
  }
  return agreement.holds();
}

Attempt<Outputs> element_of(Attempt<Outputs> batched, std::int64_t index) {
  if (!batched) return batched;
  for (at::Tensor& tensor : batched->tensors) {
    // A faulty rule may put the batch dimension elsewhere. The comparison then tells the shape.
    if (tensor.defined() && tensor.dim() > 0 && index < tensor.size(0)) tensor = tensor.select(0, index);
  }
  return batched;
}

}  // namespace opvet
