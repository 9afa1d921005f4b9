#include "checker/variants/vary.h"

#include <algorithm>
#include <numeric>

#include "model/random.h"
#include "op_registry/binding.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

constexpr std::int64_t kThoroughCalls = 16;
constexpr std::int64_t kThoroughBriefCalls = 2;

/// An execution in Triton's interpreter takes a thousand times as long as a compiled kernel's.
bool is_brief(const Trial& trial) {
  return trial.subject().claims.brief || trial.settings().triton_interpreter;
}

Variant make_variant(const Trial& trial, std::vector<Value> values, const Context& context, Fill fill,
                     Invented changes = Invented::Nothing) {
  const Call& base = trial.call();
  changes |= departures(trial.info(), trial.values(), values);
  if (context.autocast && !base.context.autocast) changes |= Invented::Autocast;
  if (context.default_dtype != base.context.default_dtype) changes |= Invented::DefaultDtype;
  Call call =
      make_call(trial.info(), without_drawn_data(values, context.seed.value_or(trial.settings().seed)),
                base.origin, context);
  call.invented = base.invented | changes;
  if (trial.monitor().is_fatal(call)) return nullptr;
  try {
    return std::make_unique<const Trial>(trial, std::move(call), std::move(values), changes, fill);
  } catch (const c10::Error&) {
    return nullptr;  // Sparse and mkldnn tensors exist in only some dtypes.
  }
}

}  // namespace

Variant vary(const Trial& trial, std::vector<Value> values) {
  return vary(trial, std::move(values), trial.call().context);
}

Variant vary(const Trial& trial, std::vector<Value> values, const Context& context) {
  return make_variant(trial, std::move(values), context, trial.fill());
}

Variant vary(const Trial& trial, std::vector<Value> values, Invented change) {
  return make_variant(trial, std::move(values), trial.call().context, trial.fill(), change);
}

Variant with_other_seed(const Trial& trial, std::vector<Value> values, std::uint64_t number) {
  Context context = trial.call().context;
  context.seed = mix(trial.seed(), number) >> 1;
  return vary(trial, std::move(values), context);
}

Variant vary_zeroed(const Trial& trial, std::vector<Value> values) {
  return make_variant(trial, std::move(values), trial.call().context, Fill::Zero);
}

std::vector<Value> requiring_grad(const Trial& trial, std::vector<Value> values, const Indices& slots) {
  for (const Slot& slot : trial.slots()) tensor_at(values, slot).requires_grad = false;
  for (const std::size_t slot : slots) tensor_at(values, trial.slots()[slot]).requires_grad = true;
  return values;
}

bool takes_any_layout(const Trial& trial, std::size_t slot) {
  return !trial.info().needs_contiguous() &&
         !trial.subject().claims.argument(trial.argument_name(slot)).contiguous;
}

std::vector<Value> with_permuted_strides(const Trial& trial) {
  std::vector<Value> values = trial.values();
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    TensorValue& tensor = tensor_at(values, trial.slots()[slot]);
    const std::size_t rank = tensor.shape.size();
    if (trial.slots()[slot].is_out || rank < 2 || tensor.strides || !tensor.storage.empty() ||
        !takes_any_layout(trial, slot))
      continue;
    std::vector<std::size_t> outermost_first(rank);
    std::iota(outermost_first.begin(), outermost_first.end(), 0);
    const auto moved = outermost_first.begin() + (rank == 2 ? 0 : 1);
    std::rotate(moved, moved + 1, outermost_first.end());
    tensor.strides = strides_in_order(tensor.shape, outermost_first);
  }
  return values;
}

bool is_thorough(const Trial& trial) {
  if (has_any(trial.call().invented, kFarChanges) || trial.is_spared()) return false;
  return trial.call().origin == Origin::Given ||
         trial.position() < (is_brief(trial) ? kThoroughBriefCalls : kThoroughCalls);
}

bool gets_costly_checks(const Trial& trial) {
  if (has_any(trial.call().invented, kFarChanges) || trial.is_spared()) return false;
  if (trial.call().origin == Origin::Given || trial.position() == 0) return true;
  return !is_brief(trial) && trial.position() % (is_thorough(trial) ? 4 : 64) == 0;
}

bool is_due(const Trial& trial, std::int64_t variant, std::int64_t period) {
  return is_thorough(trial) || (variant + trial.position()) % period == 0;
}

}  // namespace opvet
