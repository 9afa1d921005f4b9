#include "checker/compare/allowance.h"

#include <algorithm>
#include <cmath>

namespace opvet {
namespace {

using Source = Standard::Source;

/// A few elements may all happen to be small, and then say nothing of the terms that made them.
constexpr double kFewElements = 16;
/// Without a reference nothing says how exact a kernel means to be.
constexpr double kLeastFarInSingle = 1e-3;
constexpr double kLongSum = 32;
constexpr double kMostFromLogits = 0.01;
constexpr double kLargestResidue = 1e-11;

/// The rounding errors of a sum in float32 grow with the root of its length.
double growth(double elements) { return std::max(1.0, std::sqrt(elements) / 16); }

}  // namespace

/// Many kernels compute in float32 whatever they are given, and none in float8.
Allowance::Allowance(const Trial& trial, Source source)
    : source_(source), epsilon_(std::clamp(epsilon_of(trial), kSingleEpsilon, kBFloat16Epsilon)) {
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    const TensorValue& tensor = trial.tensor(slot);
    elements_ = std::max(elements_, static_cast<double>(element_count(tensor.shape)));
    if (!is_inexact(tensor.dtype) || !tensor.data || trial.slots()[slot].is_out) continue;
    const auto& numbers = std::get<Numbers>(*tensor.data);
    unit_ = std::max(unit_, median_size(numbers));
    largest_ = std::max(largest_, largest_of(numbers));
    if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }))
      has_finite_inputs_ = false;
  }
}

double Allowance::leeway() const { return source_ == Source::Reference ? 1 : 4; }

/// Fast exponentials and the like are several ulps off, and each library has its own.
double Allowance::in_single() const {
  const double ulps = source_ == Source::Own ? 256 : source_ == Source::Recorded ? 32 : 16;
  return ulps * kSingleEpsilon * growth(elements_);
}

double Allowance::step() const { return 2 * epsilon_; }

double Allowance::amplification() const {
  if (is_half()) return 1.5 * leeway();
  return (source_ == Source::Reference ? 4 : 64) * growth(elements_);
}

double Allowance::from_single(const at::Tensor& tensor) const {
  const bool is_long_sum = elements_ >= kLongSum * static_cast<double>(tensor.numel());
  return is_half() && is_inexact(tensor) && !is_long_sum ? 2 * leeway() * epsilon_ / kSingleEpsilon : 0;
}

double Allowance::from_residue(double exact, double shift) const {
  const bool is_residue = shift <= kLargestResidue * unit_ && std::abs(exact) <= 4 * shift;
  return is_residue ? leeway() * shift * kSingleEpsilon / kDoubleEpsilon : 0;
}

double Allowance::relative(const at::Tensor& tensor) const {
  if (!is_inexact(tensor)) return 0;
  // `exp(x - logsumexp(x))` is off by the rounding of the largest `x`.
  const double from_logits = std::min(kSingleEpsilon * largest_, kMostFromLogits);
  const double own = source_ == Source::Own ? kLeastFarInSingle : 0;
  // Rounding to float8 is one step, however many others the kernel takes.
  return std::max({leeway() * std::max(epsilon_, in_single()), from_logits, own, epsilon_of(tensor) / 2});
}

double Allowance::absolute_in_single() const {
  return leeway() * in_single() / growth(elements_) / 4 * unit_;
}

double Allowance::absolute(const at::Tensor& tensor) const {
  if (!is_inexact(tensor)) return 0;
  return std::max(absolute_in_single(), leeway() * std::max(epsilon_, in_single()) * unit_ *
                                            std::min(1.0, kFewElements / elements_));
}

double median_size(Numbers numbers) {
  std::erase_if(numbers, [](double number) { return !std::isfinite(number); });
  if (numbers.empty()) return 0;
  const auto middle = numbers.begin() + (std::ssize(numbers) / 2);
  std::ranges::nth_element(numbers, middle, {}, [](double number) { return std::abs(number); });
  return std::abs(*middle);
}

double range_of(const at::Tensor& tensor) {
  if (!is_inexact(tensor)) return INFINITY;
  if (tensor.element_size() == 1) return 0x1p7;
  switch (c10::toRealValueType(tensor.scalar_type())) {
    case at::kHalf: return 0x1p14;
    case at::kDouble: return 0x1p1020;
    default: return 0x1p124;
  }
}

}  // namespace opvet
