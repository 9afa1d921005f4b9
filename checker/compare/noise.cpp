#include "checker/compare/noise.h"

#include <algorithm>
#include <cmath>

#include "checker/variants/layouts.h"
#include "checker/variants/retype.h"
#include "checker/variants/vary.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// The jitter is a few ulps of the inputs, and rounding may add up to this many times its effect.
constexpr double kAmplification = 16;
constexpr double kJitterUlps = 4;
constexpr std::uint64_t kNeighbours = 8;

bool within(const Numbers& actual, const Numbers& expected, const Numbers& allowed) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (distance(actual[i], expected[i]) > allowed[i]) return false;
  }
  return true;
}

bool fits_single_precision(const at::Tensor& tensor) {
  return !is_dense(tensor) || std::ranges::all_of(to_numbers(tensor), [](double number) {
    return std::isnan(number) || static_cast<double>(static_cast<float>(number)) == number;
  });
}

/// The share of a value that reordering a short sum may cost.
double relative_rounding(double epsilon) {
  if (epsilon <= kDoubleEpsilon) return 1e-7;
  return epsilon <= kSingleEpsilon ? 1e-4 : 8 * epsilon;
}

}  // namespace

/// Many kernels compute in float32 whatever they are given. A layout fault is never that small, so there it
/// is not worth asking which do.
double NoiseMeter::epsilon() const {
  const bool single =
      noise_ == Noise::Relaid || std::ranges::all_of(reference_.outputs.tensors, fits_single_precision);
  return std::max(epsilon_of(reference_.trial), single ? kSingleEpsilon : kDoubleEpsilon);
}

bool NoiseMeter::has_numbers(const Outputs& outputs, const Mismatch& mismatch) const {
  if (!mismatch.tensor || *mismatch.tensor >= outputs.tensors.size()) return false;
  const at::Tensor& one = outputs.tensors[*mismatch.tensor];
  const at::Tensor& other = reference_.outputs.tensors[*mismatch.tensor];
  return is_dense(one) && is_dense(other) && !form_difference(one, other) && from_torch(one.scalar_type());
}

Numbers NoiseMeter::numbers_at(const Outputs& outputs, std::size_t index) const {
  return to_numbers(outputs.tensors[index],
                    output_claims(reference_.trial.subject(), reference_.outputs.places[index]).defined);
}

Numbers NoiseMeter::rounding_at(std::size_t index, const Numbers& expected) const {
  Numbers allowed(expected.size());
  if (!is_inexact(reference_.outputs.tensors[index])) return allowed;
  const double largest = largest_of(expected);
  // Another device keeps half the digits, at the scale of the largest element.
  const bool fused = noise_ == Noise::OtherDevice;
  const double relative = fused ? std::sqrt(epsilon()) : relative_rounding(epsilon());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(expected[i]))
      allowed[i] = relative * (std::abs(expected[i]) + (largest / (fused ? 1 : 10)));
  }
  return allowed;
}

bool NoiseMeter::is_rounding(const Mismatch& mismatch) const {
  if (!mismatch.tensor) return false;
  const std::size_t index = *mismatch.tensor;
  if (output_claims(reference_.trial.subject(), reference_.outputs.places[index]).defined == Defined::Opaque)
    return noise_ == Noise::Relaid;  // Even the size of a workspace may follow the layout.
  if (!has_numbers(actual_, mismatch) || !is_inexact(actual_.tensors[index])) return false;
  const Numbers expected = numbers_at(reference_.outputs, index);
  return within(numbers_at(actual_, index), expected, rounding_at(index, expected));
}

/// In opposite pairs, so that every tie flips.
const std::vector<Outputs>& NoiseMeter::neighbours() {
  if (neighbours_) return *neighbours_;
  neighbours_.emplace();
  const Trial& trial = reference_.trial;
  const bool only_one = slot_ && !trial.slots()[*slot_].is_out;
  const double step = kJitterUlps * epsilon();
  for (std::uint64_t number = 0; number < kNeighbours; ++number) {
    if (reference_.further_input) {
      TensorValue moved = reference_.further_input->value;
      jitter(moved, step, number);
      if (Attempt<Outputs> observed = reference_.further_input->observer_with(moved)(trial))
        neighbours_->push_back(std::move(*observed));
    }
    std::vector<Value> values = trial.values();
    for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
      TensorValue& tensor = tensor_at(values, trial.slots()[slot]);
      if ((only_one && slot != *slot_) || trial.slots()[slot].is_out || may_overlap(tensor)) continue;
      jitter(tensor, number % 2 == 0 ? step : -step, (number / 2) + (kNeighbours * slot));
    }
    const Variant variant = vary(trial, std::move(values));
    if (!variant) continue;
    // The operator may check a constraint that the jitter broke.
    if (Attempt<Outputs> observed = reference_.observe(*variant))
      neighbours_->push_back(std::move(*observed));
  }
  return *neighbours_;
}

bool NoiseMeter::is_sensitive(const Mismatch& mismatch) {
  if (!has_numbers(actual_, mismatch)) {
    return std::ranges::any_of(neighbours(), [&](const Outputs& other) {
      // Other values say nothing for another dtype or shape.
      if (has_numbers(other, mismatch)) return false;
      const auto found = mismatches(reference_.trial, other, reference_.outputs);
      return std::ranges::find(found, mismatch.concerns, &Mismatch::concerns) != found.end();
    });
  }
  const std::size_t index = *mismatch.tensor;
  const Numbers actual = numbers_at(actual_, index);
  const Numbers expected = numbers_at(reference_.outputs, index);
  const bool exact = !is_inexact(actual_.tensors[index]);
  if (exact && actual == expected) return false;  // They differ beyond 2^53.
  const Numbers rounding = rounding_at(index, expected);
  Numbers allowed = rounding;
  // In another order of the arithmetic an intermediate result may overflow. Double precision then decides.
  for (std::size_t i = 0; noise_ == Noise::Reordered && i < actual.size(); ++i) {
    if (std::isinf(actual[i]) != std::isinf(expected[i]) && epsilon_of(reference_.trial) > kDoubleEpsilon)
      allowed[i] = INFINITY;
  }
  for (const Outputs& other : neighbours()) {
    if (!has_numbers(other, mismatch)) return true;
    const Numbers near = numbers_at(other, index);
    for (std::size_t i = 0; i < near.size(); ++i) {
      const double shift = distance(near[i], expected[i]);
      allowed[i] =
          std::max(allowed[i], rounding[i] + (exact && shift > 0 ? INFINITY : kAmplification * shift));
    }
  }
  return within(actual, expected, allowed);
}

}  // namespace opvet
