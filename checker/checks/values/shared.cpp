#include "checker/checks/values/shared.h"

#include <ATen/ops/scalar_tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/compare/numbers.h"
#include "checker/variants/sweep.h"
#include "model/text.h"

namespace opvet {

Attempt<Outputs> observe_results(const Trial& trial) {
  Attempt<Outputs> outputs = trial.plain();
  if (!outputs || !outputs->tensors.empty()) return outputs;
  for (int result = 0; const c10::IValue& value : outputs->others) {
    if (value.isScalar())
      outputs->add(at::scalar_tensor(value.toScalar(), value.toScalar().type()), {result++});
  }
  return outputs;
}

Observer gradient_observer(const Trial& checked, const Derivatives& analysis, Indices outputs) {
  // In another order its elements would meet other incoming gradients.
  std::erase_if(outputs, [&](std::size_t index) {
    const auto& places = checked.expected().places;
    return index >= places.size() ||
           output_claims(checked.subject(), places[index]).defined == Defined::UpToOrder;
  });
  return [&analysis, outputs = std::move(outputs)](const Trial& trial) {
    return analysis.gradients_of(trial, [&](std::size_t position, const at::Tensor& output) {
      const std::size_t index = analysis.outputs()[position];
      if (!is_readable(output) || std::ranges::count(outputs, index) == 0) return at::Tensor();
      Numbers numbers = random_numbers(number_count(output), trial.seed() + position);
      for (double& number : numbers) number = std::round(number * 64) / 64;
      return from_numbers(numbers, output);
    });
  };
}

std::string precision_words(const Trial& trial) {
  if (const auto lower = trial.call().context.autocast)
    return fmt::format("under {} autocast", name_of(*lower));
  std::vector<std::string> names;
  for (const bool inexact : {true, false}) {
    for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
      const Dtype dtype = trial.tensor(slot).dtype;
      if (is_inexact(dtype) == inexact && !has(names, name_of(dtype))) names.emplace_back(name_of(dtype));
    }
    if (!names.empty()) return fmt::format("in {}", fmt::join(names, " and "));
  }
  return "on this call";
}

std::vector<Sighting*> report(const Trial& trial, const Agreement& agreement, const Comparison& comparison,
                              Findings& findings) {
  if (agreement.holds() || agreement.differs()) {
    findings.compared();
  } else {
    findings.undecided(fmt::format("{}, {}", precision_words(trial), agreement.doubt));
  }
  std::vector<Sighting*> sightings;
  for (const Mismatch& mismatch : agreement.mismatches) {
    const Fault fault{
        .rule = comparison.rule,
        .concerns = mismatch.concerns,
        .text = fmt::format("{} {}: {}", comparison.lead, precision_words(trial), mismatch.text),
        .combination = Case(trial, Change::None).line("differs"),
        .doubt = mismatch.doubt,
        .could_be_misuse = true,
        .is_not_finite = mismatch.is_not_finite};
    sightings.push_back(&derivative_fault(trial, comparison.slots, fault, findings));
    sightings.back()->has_finite_truth = true;
    sightings.back()->finding.error_map = mismatch.error_map;
  }
  return sightings;
}

}  // namespace opvet
