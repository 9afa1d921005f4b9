#include "checker/checks/composite/observation.h"

#include <algorithm>

#include "subclass_wrapper/wrapper.h"

namespace opvet {
namespace {

/// `item` and `is_nonzero` exist to turn a tensor into a value. An operator outside ATen says so with the
/// tag.
bool reads_values_by_contract(const OperatorInfo& info) {
  if (info.has_tag("data_dependent_output")) return true;
  return info.is_aten() && info.returns.size() == 1 && info.returns[0].type.kind != TypeKind::Tensor &&
         info.arguments.size() == 1;
}

/// A launch is a leaf kernel. It takes pointers, and what it fills stays plain, though a tracer would see it.
bool comes_with_a_launch(const Violation& violation) {
  return violation.rule == Rule::CompositeData || violation.rule == Rule::CompositeWrite;
}

/// A stage that was not reached gets the plain run's results, so that only the earlier ones can differ.
void fill_up(Outputs& results, const Outputs& expected) {
  if (results.tensors.empty() && results.others.empty()) results.others = expected.others;
  const int reached = results.places.empty() ? -1 : static_cast<int>(results.places.back().kind);
  for (std::size_t i = 0; i < expected.tensors.size(); ++i) {
    if (static_cast<int>(expected.places[i].kind) > reached)
      results.add(expected.tensors[i], expected.places[i]);
  }
}

}  // namespace

Observation observe(Procedure& procedure, const Choice& choice, Detail detail) {
  const Trial& trial = procedure.trial;
  Watch watch({.subject = trial.subject().handle,
               .may_read_values = reads_values_by_contract(trial.info()),
               .trace = detail != Detail::Fast,
               .freeze_metadata = detail == Detail::Frozen});
  Observation observation;
  ChosenTensors tensors(choice, watch);
  observation.raised = procedure.follow(tensors, observation.results);
  const BacktraceBoundary nobody_to_blame;
  tensors.verify();
  for (at::Tensor& tensor : observation.results.tensors) tensor = unwrap(tensor);
  if (observation.raised) fill_up(observation.results, procedure.expected);
  observation.mismatches = mismatches(trial, observation.results, procedure.expected);
  if (!observation.mismatches.empty()) observation.raised.reset();
  observation.violations = watch.violations();
  if (trial.kernel_steps() > 0) std::erase_if(observation.violations, comes_with_a_launch);
  observation.escaped = watch.escaped();
  observation.went_on_after_escape = watch.went_on_after_escape();
  return observation;
}

}  // namespace opvet
