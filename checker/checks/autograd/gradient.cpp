// Gradients and tangents against finite differences, in the highest precision that the operator takes.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/derivatives/failure.h"
#include "checker/derivatives/verdict.h"
#include "checker/variants/layouts.h"
#include "checker/variants/retype.h"
#include "checker/variants/vary.h"
#include "model/random.h"
#include "op_registry/departures.h"
#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

/// Of a long list of tensors, the first stand for the rest.
constexpr int kMostElements = 4;
constexpr std::size_t kMostOutputsAlone = 4;

/// Beyond this, or below its inverse, a step may pass over whole stairs of `floor` or teeth of `fmod`.
constexpr double kOutrunsStep = 0x1p12;

/// A kernel that takes any memory for float32 accepts float64, and computes nonsense.
bool computes_the_same(const Trial& wide, const Trial& trial) {
  if (trial.call().context.autocast || std::ranges::any_of(trial.arguments().originals(), is_low_precision)) {
    return true;
  }
  const Tensors& actual = wide.expected().tensors;
  const Tensors& expected = trial.expected().tensors;
  if (actual.size() != expected.size()) return false;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!is_dense(actual[i]) || !is_dense(expected[i]) || epsilon_of(expected[i]) != kSingleEpsilon) continue;
    const Numbers ours = to_numbers(actual[i]);
    const Numbers theirs = to_numbers(expected[i]);
    if (ours.size() != theirs.size()) return false;
    std::size_t apart = 0;
    for (std::size_t k = 0; k < ours.size(); ++k) {
      if (std::abs(std::abs(ours[k]) - std::abs(theirs[k])) > 0.01 * (std::abs(theirs[k]) + 0.01)) ++apart;
    }
    if (4 * apart > ours.size()) return false;
  }
  return true;
}

/// The call with its differentiated slots marked, and each in memory of its own so that it can be moved
/// alone. A layout that opvet chose is left to the layout check, and so is uninitialised memory to its own.
Variant prepare(const Trial& trial, std::vector<Value> values, const Context& context) {
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    tensor.storage.clear();
    if (may_overlap(tensor) || trial.call().origin != Origin::Given)
      tensor = made_contiguous(std::move(tensor));
  }
  const Variant zeroed = vary_zeroed(trial, trial.values());
  Variant prepared =
      zeroed ? vary(*zeroed, requiring_grad(trial, std::move(values), derivatives(trial).slots()), context)
             : nullptr;
  return prepared && derivatives(*prepared).runs() ? std::move(prepared) : nullptr;
}

Context in_default_dtype(Context context, Dtype dtype) {
  context.autocast.reset();
  context.default_dtype = dtype;
  return context;
}

Variant most_precise(const Trial& trial) {
  const Context& context = trial.call().context;
  auto wide =
      prepare(trial, in_precision(trial.values(), Dtype::Float64), in_default_dtype(context, Dtype::Float64));
  if (wide && (computes_the_same(*wide, trial) || depends_on_seed(trial))) return wide;
  auto single =
      prepare(trial, in_precision(trial.values(), Dtype::Float32), in_default_dtype(context, Dtype::Float32));
  return single ? std::move(single) : prepare(trial, trial.values(), context);
}

/// The same call with imaginary parts, if it is real, and the operator and its spec take it.
Variant complex_twin(const Trial& precise) {
  std::vector<Value> values = precise.values();
  for (std::size_t slot = 0; slot < precise.slots().size(); ++slot) {
    TensorValue& tensor = tensor_at(values, precise.slots()[slot]);
    if (kind_of(tensor.dtype) == DtypeKind::Complex) return nullptr;
    if (tensor.dtype != Dtype::Float64 || tensor.layout != Layout::Strided) continue;
    const ArgumentClaims claims = precise.subject().claims.argument(precise.argument_name(slot));
    if (!claims.dtypes.empty() && std::ranges::count(claims.dtypes, Dtype::Complex128) == 0) return nullptr;
    tensor = with_dtype(tensor, Dtype::Complex128);
    if (claims.structure != Structure::General || !tensor.data) continue;
    auto& data = std::get<Numbers>(*tensor.data);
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

/// On extreme values finite differences may measure a trend and not the slope, and the operator itself may
/// overflow. There a formula is wrong only if it is on ordinary ones too.
Judgement judge_argument(const Trial& precise, std::size_t slot, const std::vector<Pass>& passes) {
  Judgement verdict = judge_derivatives(precise, slot, passes);
  if (verdict.kind != Judgement::Kind::Wrong) return verdict;
  // In double precision the operator survived these values, so its formula should too.
  if (!verdict.is_finite && epsilon_of(precise) == kDoubleEpsilon) return verdict;
  auto values = tamed(precise.values(), verdict.is_finite ? kOutrunsStep : kNearOverflow);
  if (!values) return verdict;
  const auto witness = prepare(precise, std::move(*values), precise.call().context);
  if (!witness || !derivatives(*witness).has_graph_of(derivatives(precise)) ||
      judge_derivatives(*witness, slot, passes).kind == Judgement::Kind::Wrong)
    return verdict;
  return {Judgement::Kind::Unsure, "finite differences disagree, but only on values too extreme for them"};
}

/// Giving such an argument no gradient is a choice, and matters once a caller asks for one.
bool is_seldom_trained(std::string_view argument) {
  return any_among(words_of(argument),
                   "rois boxes cos sin freqs positions mask target targets label labels scales zero");
}

/// Finds what is wrong on `precise`, and reports it on `shown`. True if there was anything.
bool judge_arguments(const Trial& precise, const Trial& shown, std::string_view lead, Findings& findings) {
  const Indices& slots = derivatives(precise).slots();
  const auto duals = can_have_tangents(precise, slots) ? push_forward(precise, slots) : Raised{};
  const bool forward = duals && duals->has_tangent();
  const bool all_passes = is_thorough(precise) && &shown != &precise;
  bool any_wrong = false;
  for (const std::size_t slot : slots) {
    const Partial partial(precise, slot);
    if (precise.slots()[slot].element >= kMostElements || !is_dense(partial.argument()) ||
        partial.argument().numel() == 0 || partial.output_size() == 0) {
      continue;
    }
    const Judgement verdict = judge_argument(precise, slot, passes_for(precise, slot, forward, all_passes));
    if (verdict.kind == Judgement::Kind::Unsure) {
      findings.undecided(fmt::format("no verdict on {}: {}", precise.slots()[slot].name, verdict.text));
      continue;
    }
    findings.compared(verdict.runs);
    if (verdict.kind == Judgement::Kind::Right) continue;
    any_wrong = true;
    Fault fault{Rule::AutogradWrong, shown.argument_name(slot), std::string(lead) + verdict.text};
    fault.is_not_finite = !verdict.is_finite;
    if (verdict.left_out && is_seldom_trained(fault.concerns)) fault.symptom = Symptom::SilentlyLacks;
    derivative_fault(shown, slots, fault, findings);
  }
  return any_wrong;
}

}  // namespace

void check_gradient(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return;
  const Variant precise = most_precise(trial);
  if (!precise)
    return findings.undecided("the operator needs its arguments to share memory, or to keep their layout");
  findings.not_applicable("the differentiable arguments or outputs are empty, or not dense");
  if (judge_arguments(*precise, trial, "", findings)) return;
  if (!trial.settings().variants || trial.call().origin == Origin::Given || trial.position() != 0) return;
  if (const Variant twin = complex_twin(*precise))
    judge_arguments(*twin, *twin, "accepts complex values, and then ", findings);
}

}  // namespace opvet
