// layout/bounds: the same call with zeros, with NaN and with large numbers on both sides of each tensor's
// memory.
#include <algorithm>
#include <cmath>

#include "checker/checks/all.h"
#include "checker/checks/layout/other_memory.h"
#include "checker/derivatives/derivatives.h"
#include "checker/run/surroundings.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

bool can_be_surrounded(const Trial& trial, std::size_t slot) {
  return is_dense(trial.arguments().originals()[slot]) && trial.tensor(slot).storage.empty();
}

Tensors surrounded_arguments(const Trial& trial, double filler) {
  Tensors tensors = trial.arguments().fresh();
  for (std::size_t slot = 0; slot < tensors.size(); ++slot) {
    if (can_be_surrounded(trial, slot)) tensors[slot] = surrounded(tensors[slot], filler);
  }
  return tensors;
}

Observer results_beside(double filler) {
  return [filler](const Trial& trial) { return execute(trial, surrounded_arguments(trial, filler)); };
}

Observer gradients_beside(const Derivatives& analysis, double filler) {
  return [&analysis, filler](const Trial& trial) {
    const auto incoming = [&](std::size_t position, const at::Tensor& output) {
      const at::Tensor gradient = random_gradient(output, trial.seed(), position);
      return is_dense(gradient) ? surrounded(gradient, filler) : gradient;
    };
    return analysis.gradients_of(trial, surrounded_arguments(trial, filler), incoming);
  };
}

}  // namespace

void check_bounds(const Trial& trial, Findings& findings) {
  bool any = false;
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) any = any || can_be_surrounded(trial, slot);
  if (!any) return findings.not_applicable("it takes no dense tensor with memory of its own");
  if (trial.expected().empty()) return findings.not_applicable("it has no result");
  const Variant zeroed = vary_zeroed(trial, trial.values());
  if (!zeroed) return findings.skipped("the call kills the process when new memory holds zeros");
  const auto holds = [&](const auto& observer_beside, const std::vector<double>& fillers) {
    std::vector<Execution> others;
    others.reserve(fillers.size());
    for (const double filler : fillers) others.push_back({*zeroed, observer_beside(filler)});
    return compare_with_other_memory({*zeroed, observer_beside(0)}, others, Rule::LayoutBounds,
                                     "memory outside its arguments", findings);
  };
  // A maximum may pass over a NaN, and a product with a mask over any finite number.
  const std::vector<double> usual = {1000, NAN};
  if (!holds(results_beside, is_thorough(trial) ? std::vector<double>{1000, NAN, -1000} : usual)) return;
  const Derivatives& analysis = derivatives(trial);
  if (analysis.runs()) holds([&](double filler) { return gradients_beside(analysis, filler); }, usual);
}

}  // namespace opvet
