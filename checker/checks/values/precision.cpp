// values/precision: each lower precision, and autocast, against the highest that the operator takes.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "checker/checks/all.h"
#include "checker/checks/values/shared.h"
#include "checker/variants/precisions.h"
#include "checker/variants/retype.h"

namespace opvet {
namespace {

constexpr auto kHigher = std::to_array<std::pair<Dtype, double>>(
    {{Dtype::Float64, kDoubleEpsilon}, {Dtype::Float32, kSingleEpsilon}, {Dtype::Float16, kHalfEpsilon}});

std::optional<Dtype> higher_precision(const Trial& trial) {
  for (const auto& [dtype, epsilon] : kHigher) {
    const Variant twin = epsilon < epsilon_of(trial) ? widened(trial, dtype) : nullptr;
    if (twin && twin->accepted() &&
        (epsilon_of(*twin) < epsilon_of(trial) ||
         has_any(twin->changes() - trial.changes(), Invented::Dtype)))
      return dtype;
  }
  return std::nullopt;
}

void compare(const Trial& trial, const Trial& base, Dtype higher, Findings& findings) {
  const auto holds = [&](const Observer& observe, const Indices& slots) {
    const Agreement agreement = agree(trial, {Standard::Source::Own, observe, observe, higher});
    if (agreement.kind == Agreement::Kind::Unavailable) return false;
    const std::string lead = fmt::format("is far from its own {} results", name_of(higher));
    report(trial, agreement, {Rule::ValuesPrecision, lead, slots}, findings);
    return agreement.holds();
  };
  if (!holds(observe_results, {}) || !is_finite(trial.expected()) || !derivatives(base).runs()) return;
  const Derivatives analysis = derivatives_like(trial, base);
  if (analysis.runs()) holds(gradient_observer(trial, analysis, analysis.outputs()), analysis.slots());
}

}  // namespace

void check_precision(const Trial& trial, Findings& findings) {
  if (trial.subject().is_random() && depends_on_seed(trial)) return findings.not_applicable("it is random");
  findings.not_applicable("it has no results in two precisions");
  // A returned integer or flag may describe the dtype, or the kernel that it gets.
  if (trial.expected().tensors.empty() &&
      std::ranges::none_of(trial.expected().others, &c10::IValue::isDouble))
    return;
  for (const Variant& variant : in_each_precision(trial)) {
    if (const std::optional<Dtype> higher = higher_precision(*variant))
      compare(*variant, trial, *higher, findings);
  }
}

}  // namespace opvet
