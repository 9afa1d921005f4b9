#include "checker/compare/agree.h"

#include <algorithm>

#include "checker/compare/noise.h"
#include "checker/run/execute.h"
#include "checker/variants/values.h"
#include "checker/variants/vary.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

using Kind = Agreement::Kind;

constexpr int kRepetitions = 3;
/// A small random mask often comes out the same under a second seed.
constexpr std::uint64_t kOtherSeeds = 8;

bool gives_the_same(const Trial& trial, const Reference& reference) {
  const Attempt<Outputs> again = reference.observe(trial);
  return again && mismatches(trial, *again, reference.outputs).empty();
}

/// Empty if the reference is fit to be compared with.
std::string why_unrepeatable(const Reference& reference, Noise noise) {
  if (!is_repeatable(reference)) return "its results differ between identical executions";
  if (noise >= Noise::Relaid && depends_on_seed(reference.trial)) return "its results are random";
  if (noise != Noise::OtherDevice) return {};
  const Variant zeroed = vary_zeroed(reference.trial, reference.trial.values());
  return zeroed && gives_the_same(*zeroed, reference) ? "" : "its results depend on what new memory holds";
}

/// Random values have a dtype all the same, and a shape unless that is drawn too.
std::vector<Mismatch> in_steady_forms(std::vector<Mismatch> found, const Outputs& actual,
                                      const Reference& reference) {
  const auto has_other_form = [&](const Outputs& outputs, const Mismatch& one) {
    return one.tensor &&
           (*one.tensor >= outputs.tensors.size() ||
            form_difference(outputs.tensors[*one.tensor], reference.outputs.tensors[*one.tensor]));
  };
  const auto has_other_dtype = [&](const Mismatch& one) {
    const std::size_t index = one.tensor.value_or(actual.tensors.size());
    return index < actual.tensors.size() &&
           actual.tensors[index].scalar_type() != reference.outputs.tensors[index].scalar_type();
  };
  std::erase_if(found, [&](const Mismatch& one) { return !has_other_form(actual, one); });
  for (std::uint64_t number = 0; !found.empty() && number < kOtherSeeds; ++number) {
    const Variant other = with_other_seed(reference.trial, reference.trial.values(), number);
    const Attempt<Outputs> again = other ? reference.observe(*other) : Raised{};
    std::erase_if(found, [&](const Mismatch& one) {
      return !has_other_dtype(one) && (!again || has_other_form(*again, one));
    });
  }
  return found;
}

}  // namespace

Reference results_of(const Trial& trial) {
  return {trial, trial.expected(), [](const Trial& one) { return execute(one); }};
}

Agreement agree(const Outputs& actual, const Reference& reference, Noise noise,
                std::optional<std::size_t> slot) {
  const Trial& trial = reference.trial;
  std::vector<Mismatch> found = mismatches(trial, actual, reference.outputs);
  if (found.empty()) return {};
  // The caller's own comparison has the last word, and so has a spec's tolerance for a device.
  const bool is_exact = noise == Noise::None || trial.subject().compare ||
                        (noise == Noise::OtherDevice && trial.subject().claims.tolerance);
  NoiseMeter meter(actual, reference, noise, slot);
  if (!is_exact) std::erase_if(found, [&](const Mismatch& one) { return meter.is_rounding(one); });
  if (found.empty()) return {Kind::Rounding};
  if (std::string doubt = why_unrepeatable(reference, noise); !doubt.empty()) {
    if (trial.subject().is_random()) {
      found = in_steady_forms(std::move(found), actual, reference);
      if (!found.empty()) return {Kind::Differs, std::move(found)};
    }
    return {.kind = Kind::Unrepeatable, .doubt = std::move(doubt)};
  }
  if (is_exact) return {Kind::Differs, std::move(found)};
  // Which intermediate result overflows depends on the order of the arithmetic.
  if (tamed(trial.values(), kNearOverflow))
    return {.kind = Kind::Sensitive, .doubt = "its results differ, but on values near overflow"};
  std::erase_if(found, [&](const Mismatch& one) { return meter.is_sensitive(one); });
  if (!found.empty()) return {Kind::Differs, std::move(found)};
  return {.kind = Kind::Sensitive,
          .doubt = "its results differ, but also when the inputs are rounded otherwise"};
}

bool is_repeatable(const Reference& reference) {
  for (int run = 0; run < kRepetitions; ++run) {
    if (!gives_the_same(reference.trial, reference)) return false;
  }
  return true;
}

bool depends_on_seed(const Trial& trial) {
  for (std::uint64_t number = 0; number < kOtherSeeds; ++number) {
    const Variant other = with_other_seed(trial, trial.values(), number);
    if (other && (!other->accepted() || !mismatches(trial, other->expected(), trial.expected()).empty()))
      return true;
  }
  return false;
}

}  // namespace opvet
