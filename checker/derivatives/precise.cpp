#include "checker/derivatives/precise.h"

#include <algorithm>

#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"
#include "checker/variants/layouts.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

constexpr int kMostElements = 4;

/// Beyond this, or below its inverse, a step may pass over whole stairs of `floor` or teeth of `fmod`.
constexpr double kOutrunsStep = 0x1p12;
constexpr double kOutrunsHalfStep = 8;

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

Context in_default_dtype(Context context, Dtype dtype) {
  context.autocast.reset();
  context.default_dtype = dtype;
  return context;
}

}  // namespace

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

Variant most_precise(const Trial& trial) {
  const Context& context = trial.call().context;
  auto wide =
      prepare(trial, in_precision(trial.values(), Dtype::Float64), in_default_dtype(context, Dtype::Float64));
  if (wide && (computes_the_same(*wide, trial) || depends_on_seed(trial))) return wide;
  auto single =
      prepare(trial, in_precision(trial.values(), Dtype::Float32), in_default_dtype(context, Dtype::Float32));
  if (single) return single;
  auto half =
      prepare(trial, in_precision(trial.values(), Dtype::Float16), in_default_dtype(context, Dtype::Float32));
  return half ? std::move(half) : prepare(trial, trial.values(), context);
}

bool can_be_judged(const Trial& precise, std::size_t slot) {
  const at::Tensor& argument = precise.arguments().originals()[slot];
  const auto has_numbers = [](const at::Tensor& tensor) { return is_dense(tensor) && tensor.numel() > 0; };
  return precise.slots()[slot].element < kMostElements && has_numbers(argument) &&
         std::ranges::any_of(derivatives(precise).observed(), has_numbers);
}

Judgement judge_argument(const Trial& precise, std::size_t slot, const std::vector<Pass>& passes) {
  Judgement verdict = judge_derivatives(precise, slot, passes);
  if (verdict.kind != Judgement::Kind::Wrong) return verdict;
  // In double precision the operator survived these values, so its formula should too.
  if (!verdict.is_finite && epsilon_of(precise) == kDoubleEpsilon) return verdict;
  const double limit = epsilon_of(precise) > kSingleEpsilon ? kOutrunsHalfStep : kOutrunsStep;
  auto values = tamed(precise.values(), verdict.is_finite ? limit : kNearOverflow);
  if (!values) return verdict;
  const auto witness = prepare(precise, std::move(*values), precise.call().context);
  if (!witness || !derivatives(*witness).has_graph_of(derivatives(precise)) ||
      judge_derivatives(*witness, slot, passes).kind == Judgement::Kind::Wrong)
    return verdict;
  return {Judgement::Kind::Unsure, "finite differences disagree, but only on values too extreme for them"};
}

}  // namespace opvet
