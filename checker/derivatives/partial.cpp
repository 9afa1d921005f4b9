#include "checker/derivatives/partial.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checker/compare/numbers.h"

namespace opvet {
namespace {

constexpr double kTiny = 0x1p-10;
constexpr std::array kLittleMoves = {0.9993, 0.9981, 1.0013};

void append(Numbers& numbers, Numbers more) {
  if (numbers.empty()) return numbers.swap(more);
  numbers.insert(numbers.end(), more.begin(), more.end());
}

}  // namespace

Partial::Partial(const Trial& trial, std::size_t slot)
    : trial_(trial), analysis_(derivatives(trial)), slot_(slot), starts_{0} {
  for (const at::Tensor& output : analysis_.observed()) {
    starts_.push_back(starts_.back() + (is_dense(output) ? number_count(output) : 0));
  }
}

RealFunction Partial::function() const {
  double epsilon = epsilon_of(argument());
  for (const at::Tensor& output : analysis_.observed()) epsilon = std::max(epsilon, epsilon_of(output));
  if (epsilon == kDoubleEpsilon && computes_in_single()) epsilon = kSingleEpsilon;
  return {[this](const Numbers& point) { return evaluate(tensors_at(point)); }, epsilon, has_tiny_results()};
}

/// At a point that needs every digit, all results fit float32, and some need more digits than a step
/// function's do.
bool Partial::computes_in_single() const {
  Numbers point = to_numbers(argument());
  for (double& number : point) number += std::max(std::abs(number), 1.0) * 0x1p-26 / 3;
  const Numbers results = evaluate(tensors_at(point)).value_or(Numbers());
  const auto has_digits = [](int digits) {
    return [digits](double number) {
      int exponent = 0;
      const double significand = std::ldexp(std::frexp(number, &exponent), digits);
      return !std::isfinite(number) || significand == std::trunc(significand);
    };
  };
  return std::ranges::all_of(results, has_digits(24)) && !std::ranges::all_of(results, has_digits(11));
}

/// What rounding leaves of terms that cancel changes wholly when all the arguments move a little.
bool Partial::has_tiny_results() const {
  Numbers here;
  for (const at::Tensor& output : analysis_.observed())
    append(here, is_dense(output) ? to_numbers(output) : Numbers());
  const double largest = largest_of(here);
  if (largest == 0 || largest > kTiny) return false;
  return std::ranges::all_of(kLittleMoves, [&](double factor) {
    const Tensors tensors = trial_.arguments().fresh();
    for (const std::size_t slot : analysis_.slots()) {
      if (is_dense(tensors[slot]) && tensors[slot].element_size() > 1) tensors[slot].mul_(factor);
    }
    return std::ranges::equal(evaluate(tensors).value_or(Numbers()), here,
                              [&](double there, double one) { return distance(there, one) < 0.1 * largest; });
  });
}

Numbers Partial::restricted(Numbers weights, const Pass& pass) const {
  if (!pass.output) return weights;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (i < starts_[*pass.output] || i >= starts_[*pass.output + 1]) weights[i] = 0;
  }
  return weights;
}

Tensors Partial::tensors_at(const Numbers& point) const {
  Tensors tensors = trial_.arguments().fresh();
  set_numbers(tensors[slot_], point);
  return tensors;
}

std::optional<Numbers> Partial::evaluate(const Tensors& tensors) const {
  const Attempt<Outputs> outputs = execute(trial_, tensors);
  if (!outputs) return std::nullopt;
  Numbers numbers;
  for (std::size_t position = 0; position < analysis_.outputs().size(); ++position) {
    if (size_of(position) == 0) continue;
    if (!has_its_size(*outputs, position)) return std::nullopt;
    append(numbers, to_numbers(analysis_.observe(position, outputs->tensors[analysis_.outputs()[position]])));
    if (numbers.size() != starts_[position + 1]) return std::nullopt;
  }
  return numbers;
}

bool Partial::has_its_size(const Outputs& outputs, std::size_t position) const {
  const std::size_t output = analysis_.outputs()[position];
  return output < outputs.tensors.size() && is_dense(outputs.tensors[output]) &&
         outputs.tensors[output].sizes() == analysis_.observed()[position].sizes();
}

std::optional<Partial::Result> Partial::gradient(const Pass& pass, const Numbers& point,
                                                 const Numbers& weights) const {
  bool resized = false;
  const auto incoming = [&](std::size_t position, const at::Tensor& output) {
    if (size_of(position) == 0 || pass.output.value_or(position) != position) return at::Tensor();
    resized = resized || number_count(output) != size_of(position);
    return resized ? at::Tensor()
                   : from_numbers(std::span(weights).subspan(starts_[position], size_of(position)), output);
  };
  const Attempt<Tensors> gradients = analysis_.pull_back(trial_, tensors_at(point), pass.slots, incoming);
  if (!gradients || resized) return std::nullopt;
  const at::Tensor& gradient = (*gradients)[std::ranges::find(pass.slots, slot_) - pass.slots.begin()];
  if (!gradient.defined()) return Result{Numbers(point.size()), /*left_out=*/true};
  if (number_count(gradient) != point.size()) return std::nullopt;
  return Result{to_numbers(gradient)};
}

std::optional<Partial::Result> Partial::tangent(const Pass& pass, const Numbers& point,
                                                const Numbers& direction) const {
  Tensors tangents;
  for (const std::size_t slot : pass.slots) {
    const at::Tensor& primal = trial_.arguments().originals()[slot];
    tangents.push_back(from_numbers(slot == slot_ ? direction : Numbers(number_count(primal)), primal));
  }
  const Attempt<Duals> duals = push_forward(trial_, tensors_at(point), pass.slots, tangents);
  if (!duals) return std::nullopt;
  Result result;
  for (std::size_t position = 0; position < analysis_.outputs().size(); ++position) {
    if (size_of(position) == 0) continue;
    if (!has_its_size(duals->primals, position)) return std::nullopt;
    const std::size_t output = analysis_.outputs()[position];
    if (const at::Tensor& tangent = duals->tangents[output]; tangent.defined()) {
      append(result.numbers,
             to_numbers(analysis_.observe_tangent(position, duals->primals.tensors[output], tangent)));
    } else {
      append(result.numbers, Numbers(size_of(position)));
      result.left_out = true;
    }
    if (result.numbers.size() != starts_[position + 1]) return std::nullopt;
  }
  return result;
}

}  // namespace opvet
