#include "checker/compliance/observation.h"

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

bool may_be_resized(const OperatorInfo& info, const Slot& slot) {
  return slot.written && (slot.is_out || info.has_tag("inplace_view") || slot.name.starts_with("out") ||
                          slot.name.starts_with("result"));
}

std::optional<std::string> derivative_difference(const Subject& subject, const at::Tensor& actual,
                                                 const at::Tensor& expected) {
  if (actual.defined() == expected.defined()) return difference(subject, actual, expected);
  const at::Tensor& present = actual.defined() ? actual : expected;
  const at::Tensor zeros = present.detach().new_zeros(present.sizes());
  return actual.defined() ? difference(subject, actual, zeros) : difference(subject, zeros, expected);
}

/// Whether rounding or an overflow could explain it. A derivative is no more precise than the coarsest tensor
/// on its way, whose `epsilon` this is.
bool differ_slightly(const Tensors& actual, const Tensors& expected, double epsilon) {
  constexpr double kMostRoundings = 100;
  return std::ranges::equal(actual, expected, [&](const at::Tensor& got, const at::Tensor& wanted) {
    if (!got.defined() || !wanted.defined() || !difference(got, wanted)) return true;
    if (form_difference(got, wanted) || !is_inexact(wanted)) return false;
    const at::Tensor ours = got.detach().to_dense().to(c10::kComplexDouble);
    const at::Tensor theirs = wanted.detach().to_dense().to(c10::kComplexDouble);
    const auto largest = [](const at::Tensor& values) {
      return values.abs().nan_to_num(0, 0, 0).max().item<double>();
    };
    const Tolerance usual = default_tolerance(wanted.scalar_type());
    return largest(ours.sub(theirs)) <=
           kMostRoundings * (usual.absolute + (std::max(usual.relative, epsilon) * largest(theirs)));
  });
}

std::vector<Mismatch> compare(const Trial& trial, const Experiment& experiment, const Results& actual) {
  std::vector<Mismatch> found =
      mismatches(trial.subject(), trial.slots(), actual.outputs, experiment.expected.outputs);
  // Derivatives of outputs that already differ say nothing new.
  if (!found.empty() || actual.derivatives.size() != experiment.expected.derivatives.size()) return found;
  for (std::size_t i = 0; i < actual.derivatives.size(); ++i) {
    const auto text =
        derivative_difference(trial.subject(), actual.derivatives[i], experiment.expected.derivatives[i]);
    if (text)
      found.push_back({without_element(experiment.derivative_names[i]),
                       "the " + experiment.derivative_names[i] + " " + *text});
  }
  return found;
}

}  // namespace

at::Tensor Dealer::deal(const at::Tensor& tensor) {
  if (!why_unwrappable(tensor).empty() || choice_.at(next_++) == '0') return tensor;
  return dealt_.emplace_back(wrap(tensor));
}

Tensors Dealer::inputs(const Trial& trial) {
  Tensors tensors = trial.arguments().fresh();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = deal(tensors[i]);
    if (may_be_resized(trial.info(), trial.slots()[i])) watch_.allow_resize(tensors[i]);
  }
  return tensors;
}

Tensors Dealer::copies(const Tensors& tensors) {
  Tensors dealt;
  dealt.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) dealt.push_back(deal(fresh_copy(tensor)));
  return dealt;
}

void Dealer::verify() const {
  for (const at::Tensor& tensor : dealt_) unwrap(tensor);
}

void Experiment::add(const at::Tensor& tensor, std::string name, Candidate::Role role) {
  if (why_unwrappable(tensor).empty()) candidates.push_back({std::move(name), role});
}

void Experiment::add_inputs(const Trial& trial) {
  for (std::size_t i = 0; i < trial.slots().size(); ++i) {
    const Slot& slot = trial.slots()[i];
    add(trial.arguments().originals()[i], slot.name,
        slot.written ? Candidate::Role::Written : Candidate::Role::Read);
  }
}

Observation observe(const Trial& trial, const Experiment& experiment, const Choice& choice, Detail detail) {
  Watch watch({.subject = trial.subject().handle,
               .may_read_values = reads_values_by_contract(trial.info()),
               .trace = detail != Detail::Fast,
               .freeze_metadata = detail == Detail::Frozen});
  Observation observation;
  Dealer dealer(choice, watch);
  std::optional<Results> results;
  try {
    results = experiment.execute(dealer);
  } catch (const std::exception&) {
    observation.raised = describe_exception(/*with_location=*/detail != Detail::Fast);
  }
  const BacktraceBoundary nobody_to_blame;
  dealer.verify();
  if (results) {
    for (at::Tensor& tensor : results->outputs.tensors) tensor = unwrap(tensor);
    for (at::Tensor& tensor : results->derivatives) tensor = unwrap(tensor);
    observation.mismatches = compare(trial, experiment, *results);
    if (detail == Detail::Traced && !observation.mismatches.empty() && !trial.subject().compare) {
      observation.mismatches_are_slight =
          differ_slightly(results->outputs.tensors, experiment.expected.outputs.tensors, epsilon_of(trial)) &&
          differ_slightly(results->derivatives, experiment.expected.derivatives, epsilon_of(trial));
    }
  }
  observation.violations = watch.violations();
  observation.escaped = watch.escaped();
  observation.went_on_after_escape = watch.went_on_after_escape();
  return observation;
}

}  // namespace opvet
