#include "checker/checks/layout/other_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/derivatives/failure.h"

namespace opvet {
namespace {

bool gives_the_same(const Execution& one, const Attempt<Outputs>& expected, const Execution& other, Rule rule,
                    std::string_view memory, Findings& findings) {
  const Trial& trial = one.trial;
  const Attempt<Outputs> actual = expected ? other.observe(other.trial) : expected;
  if (!actual) {
    findings.undecided("it raises when run again: " + actual.raised().message);
    return false;
  }
  const Agreement agreement = agree(*actual, {trial, *expected, one.observe}, Noise::None);
  if (!agreement.holds() && !(agreement.differs() && is_repeatable({other.trial, *actual, other.observe}))) {
    findings.undecided("its results differ between identical executions");
    return false;
  }
  findings.compared();
  for (const Mismatch& mismatch : agreement.mismatches) {
    const Outputs::Place place = mismatch.tensor ? expected->places[*mismatch.tensor] : Outputs::Place{};
    const bool of_gradient = place.kind == Outputs::Kind::Gradient;
    Fault fault{rule, of_gradient ? "grad of " + trial.argument_name(place.slot) : mismatch.concerns,
                fmt::format("has a {} that depends on {}: with other contents there, {}",
                            of_gradient ? "gradient" : "result", memory, mismatch.text)};
    fault.could_be_misuse = true;
    derivative_fault(trial, of_gradient ? derivatives(trial).slots() : Indices{}, fault, findings);
  }
  return agreement.holds();
}

}  // namespace

bool compare_with_other_memory(const Execution& one, const std::vector<Execution>& others, Rule rule,
                               std::string_view memory, Findings& findings) {
  const Attempt<Outputs> expected = one.observe(one.trial);
  return std::ranges::all_of(others, [&](const Execution& other) {
    return gives_the_same(one, expected, other, rule, memory, findings);
  });
}

}  // namespace opvet
