// Gradients and tangents against finite differences, in the highest precision that the operator takes.
#include <algorithm>

#include "checker/core/compare.h"
#include "checker/core/retype.h"
#include "checker/reference/layouts.h"
#include "checker/reference/numbers.h"
#include "checker/reference/reference_checks.h"
#include "checker/reference/verdict.h"
#include "model/random.h"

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
/// alone.
std::unique_ptr<Trial> prepare(const Trial& trial, std::vector<Value> values, const Context& context,
                               std::optional<Origin> origin = {}) {
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    tensor.storage.clear();
    if (may_overlap(tensor)) tensor = made_contiguous(std::move(tensor));
  }
  auto prepared = trial.variant(requiring_grad(trial, std::move(values), trial.shared<Derivative>().slots()),
                                context, origin);
  if (!prepared) return nullptr;
  prepared->fill = Fill::Zero;  // Uninitialised memory has its own rule.
  const bool runs = prepared->accepted() && prepared->shared<Derivative>().state() == Derivative::State::Runs;
  return runs ? std::move(prepared) : nullptr;
}

Context in_default_dtype(Context context, Dtype dtype) {
  context.autocast.reset();
  context.default_dtype = dtype;
  return context;
}

std::unique_ptr<Trial> most_precise(const Trial& trial) {
  const Context& context = trial.call().context;
  auto wide =
      prepare(trial, in_precision(trial.values(), Dtype::Float64), in_default_dtype(context, Dtype::Float64));
  if (wide && (computes_the_same(*wide, trial) || depends_on_seed(trial))) return wide;
  auto single =
      prepare(trial, in_precision(trial.values(), Dtype::Float32), in_default_dtype(context, Dtype::Float32));
  return single ? std::move(single) : prepare(trial, trial.values(), context);
}

/// The same call with imaginary parts, if it is real and the operator takes it.
std::unique_ptr<Trial> complex_twin(const Trial& precise) {
  std::vector<Value> values = precise.values();
  for (std::size_t slot = 0; slot < precise.slots().size(); ++slot) {
    TensorValue& tensor = tensor_at(values, precise.slots()[slot]);
    if (kind_of(tensor.dtype) == DtypeKind::Complex) return nullptr;
    if (tensor.dtype != Dtype::Float64 || tensor.layout != Layout::Strided) continue;
    tensor = with_dtype(tensor, Dtype::Complex128);
    const Structure structure = precise.subject().claims.argument(argument_name(precise, slot)).structure;
    if (structure != Structure::General || !tensor.data) continue;
    auto& data = std::get<Numbers>(*tensor.data);
    const Numbers parts = random_numbers(data.size(), mix(precise.seed(), slot));
    for (std::size_t i = 1; i < data.size(); i += 2) data[i] = parts[i] / 2;
  }
  return prepare(precise, std::move(values), precise.call().context);
}

std::vector<Mode> modes_for(const Trial& trial, std::size_t slot, bool forward, bool all) {
  const auto& derivative = trial.shared<Derivative>();
  const Indices& slots = derivative.slots();
  std::vector<Mode> modes = {{.slots = slots}};
  if (forward) modes.push_back({.forward = true, .slots = {slot}});
  if (!all) return modes;
  if (slots.size() > 1) {
    modes.push_back({.slots = {slot}, .when = " when nothing else requires grad"});
    if (forward)
      modes.push_back({.forward = true, .slots = slots, .when = " when other arguments have tangents"});
  }
  const std::size_t outputs = derivative.outputs().size();
  for (std::size_t output = 0; outputs > 1 && output < std::min(outputs, kMostOutputsAlone); ++output) {
    modes.push_back({.slots = slots,
                     .output = output,
                     .when = fmt::format(" when only {} is used", derivative.output_name(output))});
  }
  return modes;
}

/// On extreme values finite differences may measure a trend and not the slope, and the operator itself may
/// overflow. There a formula is wrong only if it is on ordinary ones too.
Judgement judge_argument(const Trial& precise, std::size_t slot, const std::vector<Mode>& modes) {
  Judgement verdict = judge_derivatives(precise, slot, modes);
  if (verdict.kind != Judgement::Kind::Wrong) return verdict;
  // In double precision the operator survived these values, so its formula should too.
  if (!verdict.is_finite && epsilon_of(precise) == kDoubleEpsilon) return verdict;
  auto values = tamed(precise.values(), verdict.is_finite ? kOutrunsStep : kNearOverflow);
  if (!values) return verdict;
  const auto witness = prepare(precise, std::move(*values), precise.call().context, Origin::Guessed);
  if (!witness || !witness->shared<Derivative>().has_graph_of(precise.shared<Derivative>()) ||
      judge_derivatives(*witness, slot, modes).kind == Judgement::Kind::Wrong)
    return verdict;
  return {Judgement::Kind::Unsure, "finite differences disagree, but only on values too extreme for them"};
}

using Report = std::function<void(std::size_t slot, const std::string& text)>;

Outcome judge_arguments(const Trial& precise, bool all_modes, const Report& report) {
  const Indices& slots = precise.shared<Derivative>().slots();
  const bool forward = has_forward_formula(precise, slots);
  Outcome outcome =
      Outcome::not_applicable("the differentiable arguments or outputs are empty, or not dense");
  std::string doubt;
  for (const std::size_t slot : slots) {
    const Partial partial(precise, slot);
    if (precise.slots()[slot].element >= kMostElements || !is_dense(partial.argument()) ||
        partial.argument().numel() == 0 || partial.output_size() == 0) {
      continue;
    }
    const Judgement verdict = judge_argument(precise, slot, modes_for(precise, slot, forward, all_modes));
    if (verdict.kind == Judgement::Kind::Unsure) {
      doubt = fmt::format("no verdict on {}: {}", precise.slots()[slot].name, verdict.text);
      continue;
    }
    outcome = Outcome::pass(outcome.runs + verdict.runs);
    if (verdict.kind == Judgement::Kind::Wrong) report(slot, verdict.text);
  }
  if (doubt.empty()) return outcome;
  return outcome.status == Status::Pass ? Outcome::pass(outcome.runs, doubt) : Outcome::inconclusive(doubt);
}

}  // namespace

Outcome check_gradient(const Trial& trial, OperatorResult& result) {
  const auto& derivative = trial.shared<Derivative>();
  if (derivative.state() != Derivative::State::Runs) return Outcome::not_applicable(derivative.reason());
  const auto precise = most_precise(trial);
  if (!precise) return Outcome::inconclusive("the operator needs its arguments to share memory");

  bool any_wrong = false;
  Outcome outcome =
      judge_arguments(*precise, deserves_all_variants(trial), [&](std::size_t slot, const auto& text) {
        add_finding(result.findings, derivative_finding(trial, derivative.slots(), Rule::AutogradWrong,
                                                        argument_name(trial, slot), text));
        any_wrong = true;
      });

  // An operator's author may never have meant it for complex values, so a fault in these is only a warning.
  const bool invented = trial.settings().variants && trial.call().origin != Origin::Given;
  if (any_wrong || !invented || trial.position() != 0) return outcome;
  if (const auto twin = complex_twin(*precise)) {
    merge(outcome, judge_arguments(*twin, /*all_modes=*/false, [&](std::size_t slot, const auto& text) {
            Finding finding = twin->finding(Rule::AutogradWrong, argument_name(trial, slot),
                                            "accepts complex values, and then " + text);
            finding.severity = Severity::Warning;
            add_finding(result.findings, std::move(finding));
          }));
  }
  return outcome;
}

}  // namespace opvet
