#include "checker/reference/likeness.h"

#include <algorithm>
#include <cmath>

#include "checker/core/compare.h"
#include "checker/reference/layouts.h"
#include "checker/reference/numbers.h"

namespace opvet {
namespace {

using Kind = Likeness::Kind;

/// The jitter is a few ulps of one input, and rounding may add up to this many times its effect.
constexpr double kAmplification = 16;

std::optional<std::size_t> slot_to_jitter(const Trial& trial, std::optional<std::size_t> slot) {
  const Tensors& originals = trial.arguments().originals();
  if (slot && !trial.slots()[*slot].is_out) return is_inexact(originals[*slot]) ? slot : std::nullopt;
  for (std::size_t other = 0; other < originals.size(); ++other) {
    if (!trial.slots()[other].is_out && is_inexact(originals[other])) return other;
  }
  return std::nullopt;
}

/// What is observed with the slot's values moved by a few ulps, in opposite pairs so that every tie flips.
std::vector<Outputs> jittered(const Trial& trial, const Observer& observe, std::size_t slot) {
  std::vector<Outputs> observed;
  const double ulps = 4 * epsilon_of(trial.arguments().originals()[slot]);
  for (std::uint64_t attempt = 0; attempt < 8; ++attempt) {
    std::vector<Value> values = trial.values();
    TensorValue& tensor = tensor_at(values, trial.slots()[slot]);
    if (!tensor.data || may_overlap(tensor)) break;
    auto& data = std::get<Numbers>(*tensor.data);
    const Numbers jitter = random_numbers(data.size(), attempt / 2);
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (!std::isfinite(data[i])) continue;
      data[i] += (attempt % 2 == 0 ? ulps : -ulps) * jitter[i] * std::max(std::abs(data[i]), 1e-20);
    }
    const auto variant = trial.variant(std::move(values));
    if (!variant) continue;
    variant->fill = trial.fill;
    try {
      observed.push_back(observe(*variant));
    } catch (const std::exception&) {
      continue;  // The operator checks a constraint that the jitter broke.
    }
  }
  return observed;
}

/// The values with what the spec leaves open taken out.
Numbers canonical(const at::Tensor& tensor, Defined defined) {
  if (defined == Defined::UpToSign) return to_numbers(tensor.abs());
  Numbers numbers = to_numbers(tensor);
  if (defined == Defined::UpToOrder) {
    std::ranges::sort(numbers, [](double a, double b) { return std::strong_order(a, b) < 0; });
  }
  return numbers;
}

/// Whether an infinity turns into NaN depends on the order of the arithmetic.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && !std::isfinite(b)) || (std::isnan(b) && !std::isfinite(a))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

/// How far each element may be off through rounding alone, in a well-conditioned result.
Numbers rounding_of(const Numbers& expected, double epsilon) {
  double largest = 0;
  for (const double number : expected)
    largest = std::max(largest, std::isfinite(number) ? std::abs(number) : 0);
  const double relative = epsilon > kDoubleEpsilon ? 1e-4 : 1e-7;
  Numbers allowed;
  for (const double number : expected) {
    allowed.push_back(epsilon > 0 && std::isfinite(number) ? relative * (std::abs(number) + (largest / 10))
                                                           : 0);
  }
  return allowed;
}

bool within(const Numbers& actual, const Numbers& expected, const Numbers& allowed) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (distance(actual[i], expected[i]) > allowed[i]) return false;
  }
  return true;
}

bool is_like(const at::Tensor& a, const at::Tensor& b) {
  return is_dense(a) && is_dense(b) && a.sizes() == b.sizes() && a.scalar_type() == b.scalar_type();
}

/// One differing result, and what can explain the difference.
class Explainer {
 public:
  Explainer(const Trial& reference, const Observer& observe, std::optional<std::size_t> slot)
      : reference_(reference), observe_(observe), slot_(slot_to_jitter(reference, slot)) {}

  Kind explain(const Mismatch& mismatch, const Outputs& actual, const Outputs& expected) {
    for (std::size_t i = 0; i < std::min(expected.tensors.size(), actual.tensors.size()); ++i) {
      if (!mismatch.text.starts_with(output_name(expected.places[i], reference_.slots()) + " ")) continue;
      if (output_claims(reference_.subject(), expected.places[i]).defined == Defined::Opaque)
        return Kind::Same;
      if (is_like(actual.tensors[i], expected.tensors[i])) return explain_values(i, actual, expected);
    }
    const auto also_differs = [&](const Outputs& other) {
      const auto found = mismatches(reference_.subject(), reference_.slots(), other, expected);
      return std::ranges::find(found, mismatch.concerns, &Mismatch::concerns) != found.end();
    };
    return std::ranges::any_of(neighbours(), also_differs) ? Kind::Sensitive : Kind::Different;
  }

 private:
  const std::vector<Outputs>& neighbours() {
    if (!neighbours_) neighbours_ = slot_ ? jittered(reference_, observe_, *slot_) : std::vector<Outputs>{};
    return *neighbours_;
  }

  Kind explain_values(std::size_t index, const Outputs& actual, const Outputs& expected) {
    const at::Tensor& tensor = expected.tensors[index];
    const Defined defined = output_claims(reference_.subject(), expected.places[index]).defined;
    const Numbers ours = canonical(actual.tensors[index], defined);
    const Numbers theirs = canonical(tensor, defined);
    double epsilon = epsilon_of(tensor);
    if (epsilon == 0 && defined == Defined::Fully && ours == theirs) return Kind::Different;  // Beyond 2^53.
    if (epsilon > 0) epsilon = std::max(epsilon, epsilon_of(reference_));

    const Numbers rounding = rounding_of(theirs, epsilon);
    if (within(ours, theirs, rounding)) return Kind::Same;
    Numbers allowed = rounding;
    for (const Outputs& other : neighbours()) {
      if (index >= other.tensors.size() || !is_like(other.tensors[index], tensor)) return Kind::Sensitive;
      const Numbers near = canonical(other.tensors[index], defined);
      for (std::size_t i = 0; i < near.size(); ++i) {
        const double shift = distance(near[i], theirs[i]);
        const double excuse = epsilon == 0 && shift > 0 ? INFINITY : kAmplification * shift;
        allowed[i] = std::max(allowed[i], rounding[i] + excuse);
      }
    }
    return within(ours, theirs, allowed) ? Kind::Sensitive : Kind::Different;
  }

  const Trial& reference_;
  const Observer& observe_;
  std::optional<std::size_t> slot_;
  std::optional<std::vector<Outputs>> neighbours_;
};

}  // namespace

Likeness likeness(const Outputs& actual, const Outputs& expected, const Trial& reference,
                  const Observer& observe, std::optional<std::size_t> slot) {
  Likeness overall;
  Explainer explainer(reference, observe, slot);
  for (const Mismatch& mismatch : mismatches(reference.subject(), reference.slots(), actual, expected)) {
    const Kind kind = explainer.explain(mismatch, actual, expected);
    if (kind == Kind::Different) return {kind, mismatch.text};
    if (kind == Kind::Sensitive) overall = {kind, mismatch.text};
  }
  return overall;
}

TensorValue off_round_numbers(TensorValue tensor) {
  if (!is_inexact(tensor.dtype) || !tensor.data) return tensor;
  for (double& number : std::get<Numbers>(*tensor.data)) {
    if (number != 0) number += std::copysign(0x1.cp-7, number);
  }
  return tensor;
}

}  // namespace opvet
