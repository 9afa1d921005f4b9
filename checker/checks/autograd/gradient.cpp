// Gradients and tangents against finite differences, in the highest precision that the operator takes.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/derivatives/failure.h"
#include "checker/derivatives/precise.h"
#include "checker/variants/retype.h"
#include "checker/variants/vary.h"
#include "model/random.h"
#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

constexpr std::size_t kMostOutputsAlone = 4;
/// A small mask often comes out the same under a second seed.
constexpr std::uint64_t kOtherSeeds = 4;

/// The same call with imaginary parts, if it is real, and the operator and its spec take it.
Variant complex_twin(const Trial& precise) {
  std::vector<Value> values = precise.values();
  for (std::size_t slot = 0; slot < precise.slots().size(); ++slot) {
    TensorValue& tensor = tensor_at(values, precise.slots()[slot]);
    if (kind_of(tensor.dtype) == DtypeKind::Complex) return nullptr;
    if (tensor.dtype != Dtype::Float64 || tensor.layout != Layout::Strided) continue;
    const ArgumentClaims claims = precise.subject().claims.argument(precise.argument_name(slot));
    if (!claims.allows(Dtype::Complex128)) return nullptr;
    tensor = with_dtype(tensor, Dtype::Complex128);
    if (claims.structure != Structure::General || !tensor.data) continue;
    auto& data = std::get<Numbers>(tensor.data.edit());
    const Numbers parts = random_numbers(data.size(), mix(precise.seed(), slot));
    for (std::size_t i = 1; i < data.size(); i += 2) data[i] = parts[i] / 2;
  }
  return prepare(precise, std::move(values), precise.call().context);
}

std::vector<Pass> passes_for(const Trial& trial, std::size_t slot, bool forward, bool all) {
  const auto& analysis = derivatives(trial);
  const Indices& slots = analysis.slots();
  std::vector<Pass> passes = {{.slots = slots}};
  if (forward) passes.push_back({.forward = true, .slots = {slot}});
  if (!all) return passes;
  if (slots.size() > 1) {
    passes.push_back({.slots = {slot}, .when = " when nothing else requires grad"});
    if (forward)
      passes.push_back({.forward = true, .slots = slots, .when = " when other arguments have tangents"});
  }
  const std::size_t outputs = analysis.outputs().size();
  for (std::size_t output = 0; outputs > 1 && output < std::min(outputs, kMostOutputsAlone); ++output) {
    passes.push_back({.slots = slots,
                      .output = output,
                      .when = fmt::format(" when only {} is used", analysis.output_name(output))});
  }
  return passes;
}

/// Giving such an argument no gradient is a choice, and matters once a caller asks for one.
bool is_seldom_trained(std::string_view argument) {
  return any_among(words_of(argument),
                   "rois boxes cos sin freqs positions mask target targets label labels scales zero");
}

/// Finds what is wrong on `precise`, and reports it on `shown`. True if there was anything.
bool judge_arguments(const Trial& precise, const Trial& shown, std::string_view lead, Findings& findings) {
  const Indices& slots = derivatives(precise).slots();
  const bool forward = has_tangents(precise);
  const bool all_passes = is_thorough(precise) && &shown != &precise;
  bool any_wrong = false;
  for (const std::size_t slot : slots) {
    if (!can_be_judged(precise, slot)) continue;
    const Judgement verdict = judge_argument(precise, slot, passes_for(precise, slot, forward, all_passes));
    if (verdict.kind == Judgement::Kind::Unsure) {
      findings.undecided(shown.argument_name(slot),
                         fmt::format("no verdict on {}: {}", precise.slots()[slot].name, verdict.text));
      continue;
    }
    findings.compared(verdict.runs);
    findings.decided(shown.argument_name(slot));
    if (verdict.kind == Judgement::Kind::Right) continue;
    any_wrong = true;
    Fault fault{Rule::AutogradWrong, shown.argument_name(slot), std::string(lead) + verdict.text};
    fault.is_not_finite = !verdict.is_finite;
    if (verdict.left_out && is_seldom_trained(fault.concerns)) fault.symptom = Symptom::SilentlyLacks;
    Finding& finding = derivative_fault(shown, slots, fault, findings).finding;
    if (verdict.of_tangent) finding.part = CodePart::ForwardFormula;
  }
  return any_wrong;
}

/// Forward keeps its seed, and backward gets another. Under one seed a mask that is drawn anew would be the
/// same.
bool report_new_draws(const Trial& trial, Findings& findings) {
  const Derivatives& analysis = derivatives(trial);
  const Observer under_its_seed = [&](const Trial& one) { return analysis.gradients_of(one); };
  const Attempt<Outputs> expected = under_its_seed(trial);
  for (std::uint64_t number = 0; expected && number < (trial.subject().is_random() ? kOtherSeeds : 1);
       ++number) {
    const Variant other = with_other_seed(trial, trial.values(), number);
    const Attempt<Outputs> actual = other ? analysis.gradients_across(trial, *other) : Raised{};
    if (!actual) continue;
    const Agreement agreement = agree(*actual, {trial, *expected, under_its_seed}, Noise::Reordered);
    for (const Mismatch& mismatch : agreement.mismatches) {
      const Fault fault{
          Rule::AutogradWrong, trial.argument_name(expected->places[mismatch.tensor.value_or(0)].slot),
          "draws new random numbers in backward: after the same forward pass, " + mismatch.text};
      derivative_fault(trial, analysis.slots(), fault, findings);
    }
    if (!agreement.differs()) continue;
    findings.compared();
    return true;
  }
  return false;
}

}  // namespace

void check_gradient(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return;
  if (is_thorough(trial) && report_new_draws(trial, findings)) return;
  const Variant precise = most_precise(trial);
  if (!precise)
    return findings.undecided("the operator needs its arguments to share memory, or to keep their layout");
  findings.not_applicable("the differentiable arguments or outputs are empty, or not dense");
  if (epsilon_of(*precise) > kSingleEpsilon)
    findings.remark("in half precision only gross errors show; a reference shows smaller ones");
  if (judge_arguments(*precise, trial, "", findings)) return;
  if (!trial.settings().variants || trial.call().origin == Origin::Given || trial.position() != 0) return;
  if (const Variant twin = complex_twin(*precise))
    judge_arguments(*twin, *twin, "accepts complex values, and then ", findings);
}

}  // namespace opvet
