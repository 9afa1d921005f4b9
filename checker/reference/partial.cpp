#include "checker/reference/partial.h"

#include <algorithm>

#include "checker/reference/numbers.h"

namespace opvet {
namespace {

void append(Numbers& numbers, const Numbers& more) {
  numbers.insert(numbers.end(), more.begin(), more.end());
}

}  // namespace

Partial::Partial(const Trial& trial, std::size_t slot)
    : trial_(trial), derivative_(trial.shared<Derivative>()), slot_(slot), starts_{0} {
  for (const at::Tensor& output : derivative_.observed()) {
    starts_.push_back(starts_.back() + (is_dense(output) ? number_count(output) : 0));
  }
}

RealFunction Partial::function() const {
  double epsilon = epsilon_of(argument());
  for (const at::Tensor& output : derivative_.observed()) epsilon = std::max(epsilon, epsilon_of(output));
  return {[this](const Numbers& point) { return evaluate(point); }, epsilon};
}

Numbers Partial::restricted(Numbers weights, const Mode& mode) const {
  if (!mode.output) return weights;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (i < starts_[*mode.output] || i >= starts_[*mode.output + 1]) weights[i] = 0;
  }
  return weights;
}

Tensors Partial::tensors_at(const Numbers& point) const {
  Tensors tensors = trial_.arguments().fresh();
  tensors[slot_].copy_(from_numbers(point, argument()));
  return tensors;
}

std::optional<Numbers> Partial::evaluate(const Numbers& point) const {
  try {
    Tensors outputs = trial_.run(tensors_at(point)).tensors;
    if (trial_.subject().before_differentiation) outputs = trial_.subject().before_differentiation(outputs);
    Numbers numbers;
    for (std::size_t position = 0; position < derivative_.outputs().size(); ++position) {
      if (size_of(position) == 0) continue;
      append(numbers, to_numbers(derivative_.observe(position, outputs.at(derivative_.outputs()[position]))));
      if (numbers.size() != starts_[position + 1]) return std::nullopt;
    }
    return numbers;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<Partial::Result> Partial::gradient(const Mode& mode, const Numbers& point,
                                                 const Numbers& weights) const {
  const auto incoming = [&](std::size_t position, const at::Tensor& output) {
    if (size_of(position) == 0 || mode.output.value_or(position) != position) return at::Tensor();
    return from_numbers(std::span(weights).subspan(starts_[position], size_of(position)), output);
  };
  try {
    const Tensors gradients = derivative_.pull_back(trial_, tensors_at(point), mode.slots, incoming);
    const at::Tensor& gradient = gradients[std::ranges::find(mode.slots, slot_) - mode.slots.begin()];
    if (!gradient.defined()) return Result{Numbers(point.size()), /*left_out=*/true};
    if (number_count(gradient) != point.size()) return std::nullopt;
    return Result{to_numbers(gradient)};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<Partial::Result> Partial::tangent(const Mode& mode, const Numbers& point,
                                                const Numbers& direction) const {
  try {
    Tensors tangents;
    for (const std::size_t slot : mode.slots) {
      const at::Tensor& primal = trial_.arguments().originals()[slot];
      tangents.push_back(from_numbers(slot == slot_ ? direction : Numbers(number_count(primal)), primal));
    }
    const Duals duals = run_forward_ad(trial_, tensors_at(point), mode.slots, tangents);
    Result result;
    for (std::size_t position = 0; position < derivative_.outputs().size(); ++position) {
      if (size_of(position) == 0) continue;
      const std::size_t output = derivative_.outputs()[position];
      if (const at::Tensor& tangent = duals.tangents.at(output); tangent.defined()) {
        append(result.numbers,
               to_numbers(derivative_.observe_tangent(position, duals.primals.tensors[output], tangent)));
      } else {
        append(result.numbers, Numbers(size_of(position)));
        result.left_out = true;
      }
      if (result.numbers.size() != starts_[position + 1]) return std::nullopt;
    }
    return result;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace opvet
