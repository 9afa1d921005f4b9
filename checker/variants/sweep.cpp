#include "checker/variants/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/run/placement.h"
#include "checker/variants/retype.h"

namespace opvet {

Case::Case(const Trial& executed, Change how)
    : trial(&executed),
      change(how),
      combination(combination_of(executed.info(), executed.values(), executed.call().context)),
      inputs(spell(combination)),
      accepted(executed.accepted()) {
  if (accepted) real = forms_of(executed.expected(), executed.info());
}

DtypeRow Case::row() const {
  return {.inputs = inputs,
          .forward = accepted ? Support::Yes : Support::No,
          .real = dtype_words(real),
          .combination = combination};
}

std::string Case::line(std::string_view what) const {
  return fmt::format("{}: {}", fmt::join(inputs, ", "), what);
}

Sweep::Sweep(const Trial& trial) : trial_(trial) {
  distinct_.push_back(&all_.emplace_back(trial, Change::None));
}

const std::vector<const Case*>& Sweep::cases() {
  if (!cases_.empty()) return cases_;
  cases_.push_back(&written());
  if (!trial_.settings().variants || trial_.is_spared() || !written().accepted ||
      trial_.call().context.autocast)
    return cases_;
  derive_variants(trial_, [&](Change change, std::vector<Value> values, const Context& context) {
    const Case* one = once(change, std::move(values), context);
    if (one != nullptr && std::ranges::find(cases_, one) == cases_.end()) cases_.push_back(one);
    return one != nullptr && one->accepted;
  });
  return cases_;
}

const std::vector<AutocastPair>& Sweep::autocast_pairs() {
  if (autocast_pairs_) return *autocast_pairs_;
  autocast_pairs_.emplace();
  if (const auto lower = trial_.call().context.autocast) {
    add_autocast_pair(Change::None, trial_.values(), *lower);
  } else if (written().accepted && !trial_.is_spared()) {
    constexpr std::array kLower{Dtype::BFloat16, Dtype::Float16};
    for (const Dtype lower : kLower) add_autocast_pair(Change::None, trial_.values(), lower);
    if (!trial_.settings().variants || !is_thorough(trial_)) return *autocast_pairs_;
    const Slot* first = first_floating_input(trial_);
    for (const Dtype lower : kLower) {
      for (const Dtype dtype : {Dtype::Float32, Dtype::BFloat16, Dtype::Float16}) {
        add_autocast_pair(Change::Uniform, with_uniform_dtype(trial_, dtype), lower);
      }
      if (first == nullptr) continue;
      std::vector<Value> values = with_uniform_dtype(trial_, Dtype::Float32);
      retype(tensor_at(values, *first), lower);
      add_autocast_pair(Change::Mixed, std::move(values), lower);
    }
    // Autocast should leave these alone.
    for (const Dtype dtype : {Dtype::Int64, Dtype::Float64, Dtype::Complex64}) {
      add_autocast_pair(Change::Uniform, with_uniform_dtype(trial_, dtype), Dtype::BFloat16);
    }
  }
  return *autocast_pairs_;
}

void Sweep::add_autocast_pair(Change change, std::vector<Value> values, Dtype lower) {
  Context context = trial_.call().context;
  context.autocast.reset();
  const Case* plain = once(change, std::move(values), context);
  if (plain == nullptr) return;
  context.autocast = lower;
  const Case* cast = once(change, plain->trial->values(), context);
  if (cast == nullptr ||
      std::ranges::find(*autocast_pairs_, cast, &AutocastPair::cast) != autocast_pairs_->end())
    return;
  autocast_pairs_->push_back({plain, cast});
}

const Case* Sweep::extra(Change change, std::vector<Value> values, const Context& context) {
  Variant variant = vary(trial_, std::move(values), context);
  if (!variant || (!variant->accepted() && !why_not_here(*variant, variant->rejection()).empty()))
    return nullptr;
  return &all_.emplace_back(*variants_.emplace_back(std::move(variant)), change);
}

const Case* Sweep::once(Change change, std::vector<Value> values, const Context& context) {
  const std::vector<std::string> inputs = spell(combination_of(trial_.info(), values, context));
  for (const Case* old : distinct_) {
    if (old->inputs == inputs) return old;
  }
  const Case* one = extra(change, std::move(values), context);
  if (one != nullptr) distinct_.push_back(one);
  return one;
}

Sweep& sweep_of(const Trial& trial) {
  if (!trial.sweep_) trial.sweep_ = std::make_shared<Sweep>(trial);
  return *trial.sweep_;
}

}  // namespace opvet
