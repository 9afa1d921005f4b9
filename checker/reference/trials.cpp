#include "checker/reference/trials.h"

#include "checker/core/compare.h"
#include "model/random.h"

namespace opvet {

bool deserves_all_variants(const Trial& trial) {
  return trial.call().origin == Origin::Given || trial.position() < 2;
}

const std::string& argument_name(const Trial& trial, std::size_t slot) {
  return trial.info().arguments[trial.slots()[slot].argument].name;
}

std::vector<Value> requiring_grad(const Trial& trial, std::vector<Value> values, const Indices& slots) {
  for (const Slot& slot : trial.slots()) tensor_at(values, slot).requires_grad = false;
  for (const std::size_t slot : slots) tensor_at(values, trial.slots()[slot]).requires_grad = true;
  return values;
}

Finding derivative_finding(const Trial& trial, const Indices& slots, Rule rule, std::string concerns,
                           std::string_view text) {
  const auto marked =
      trial.grad_is_implied() ? trial.variant(requiring_grad(trial, trial.values(), slots)) : nullptr;
  return (marked ? *marked : trial).finding(rule, std::move(concerns), text);
}

bool depends_on_seed(const Trial& trial) {
  // A small random mask often comes out the same under a second seed.
  for (std::uint64_t attempt = 0; attempt < 8; ++attempt) {
    Context context = trial.call().context;
    context.seed = mix(trial.seed(), attempt) >> 1;
    const auto other = trial.variant(trial.values(), context);
    if (!other) continue;
    other->fill = trial.fill;
    if (!other->accepted()) return true;
    if (!mismatches(trial.subject(), trial.slots(), other->expected(), trial.expected()).empty()) return true;
  }
  return false;
}

bool is_repeatable(const Trial& trial) {
  try {
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Outputs again = trial.run(trial.arguments().fresh());
      if (!mismatches(trial.subject(), trial.slots(), again, trial.expected()).empty()) return false;
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace opvet
