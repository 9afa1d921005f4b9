#include "checker/checks/layout/comparison.h"

#include <fmt/format.h>

#include "checker/variants/layouts.h"
#include "checker/variants/values.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// Elements that share an address have one gradient between them, which a formula may share out in any way.
/// This adds up the gradients of those that do so in `variant`.
Attempt<Outputs> pooled(Attempt<Outputs> gradients, const Trial& variant) {
  for (std::size_t i = 0; gradients && i < gradients->tensors.size(); ++i) {
    const TensorValue& tensor = variant.tensor(gradients->places[i].slot);
    if (!may_overlap(tensor) || !is_dense(gradients->tensors[i])) continue;
    Shape repeated;
    for (std::int64_t dimension = 0; const std::int64_t stride : *tensor.strides) {
      if (stride == 0) repeated.push_back(dimension);
      ++dimension;
    }
    const at::Tensor& gradient = gradients->tensors[i];
    const at::Tensor summable = gradient.element_size() == 1 ? gradient.to(at::kFloat) : gradient;
    gradients->tensors[i] = summable.sum(repeated);  // Over all dimensions if there is none.
  }
  return gradients;
}

bool has_bit(const TensorValue& tensor) { return tensor.conj || tensor.neg; }

/// An operator such as `floor` is sensitive at every round number, and at no value near one.
Variant off_round_numbers(const Trial& trial, std::size_t slot) {
  std::vector<Value> values = trial.values();
  move_off_round_numbers(tensor_at(values, trial.slots()[slot]));
  return vary(trial, std::move(values));
}

}  // namespace

const Attempt<Outputs>& LayoutComparison::contiguous_gradients() {
  if (!contiguous_gradients_) contiguous_gradients_ = analysis_.gradients_of(contiguous_);
  return *contiguous_gradients_;
}

bool LayoutComparison::judge(const Trial& variant, const Outputs& actual, const Reference& reference,
                             const Moved& moved, const std::function<void()>& retry) {
  if (is_random_) return true;
  const Agreement agreement = agree(actual, reference, Noise::Relaid, moved.slot);
  if (!agreement.doubt.empty()) {
    is_random_ = agreement.kind == Agreement::Kind::Unrepeatable;
    findings_.undecided(is_random_ ? agreement.doubt
                                   : fmt::format("when {}, {}", moved.when, agreement.doubt));
    if (!is_random_ && retry) retry();
    return is_random_;
  }
  findings_.compared();
  if (agreement.holds()) return true;
  const bool of_gradients = !actual.places.empty() && actual.places.front().kind == Outputs::Kind::Gradient;
  const Fault fault{
      .rule = Rule::LayoutStrided,
      .concerns = moved.concerns,
      .text = fmt::format("depends on layout: when {}, {}", moved.when, agreement.mismatches.front().text),
      .invented = moved.invented};
  Finding& finding =
      derivative_fault(variant, of_gradients ? analysis_.slots() : Indices{}, fault, findings_).finding;
  if (moved.has_bit || (moved.slot && has_bit(variant.tensor(*moved.slot))))
    finding.help =
        "call resolve_conj() and resolve_neg() before using the memory; contiguous() keeps both bits";
  faulty_.insert(moved.concerns);
  return false;
}

void LayoutComparison::of_call(const Variant& variant, const Trial& reference, const Moved& moved,
                               bool with_gradients) {
  if (variant && !is_settled(moved.concerns))
    compare_call(*variant, reference, moved, with_gradients, /*may_retry=*/true);
}

void LayoutComparison::compare_call(const Trial& variant, const Trial& reference, const Moved& moved,
                                    bool with_gradients, bool may_retry) {
  if (!reference.accepted()) return;
  if (!variant.accepted()) {
    // The dispatcher resolves these bits before any kernel, and cannot for every written argument.
    const bool by_dispatcher =
        moved.slot && variant.slots()[*moved.slot].written && has_bit(variant.tensor(*moved.slot));
    if (!by_dispatcher) findings_.rejected(variant, Promise::Nobody);
    return findings_.undecided(fmt::format("it rejects the call when {}", moved.when));
  }
  const auto retry = [&] {
    if (!may_retry || !moved.slot) return;
    const Variant other_variant = off_round_numbers(variant, *moved.slot);
    const Variant other_reference = off_round_numbers(reference, *moved.slot);
    if (other_variant && other_reference)
      compare_call(*other_variant, *other_reference, moved, with_gradients, /*may_retry=*/false);
  };
  if (!judge(variant, variant.expected(), results_of(reference), moved, retry)) return;
  if (!with_gradients || !analysis_.runs()) return;

  const Observer gradients = [&](const Trial& trial) {
    return pooled(analysis_.gradients_of(trial), variant);
  };
  const Attempt<Outputs> expected =
      &reference == &contiguous_ ? pooled(contiguous_gradients(), variant) : gradients(reference);
  if (!expected) return;
  if (const Attempt<Outputs> actual = gradients(variant)) {
    judge(variant, *actual, {reference, *expected, gradients}, moved, retry);
  } else if (!is_refusal(actual.raised(), variant.info())) {
    report_failure(variant, analysis_, {.slots = analysis_.slots()}, actual.raised(), findings_);
    faulty_.insert(moved.concerns);
  }
}

void LayoutComparison::of_incoming_gradient(const Trial& trial, std::size_t output,
                                            const TensorValue& gradient, Moved moved) {
  const auto observer_with = [&](const TensorValue& value) -> Observer {
    return [this, output, value](const Trial& one) {
      return analysis_.gradients_of(one, [&](std::size_t position, const at::Tensor& result) {
        return position == output ? to_tensor(value) : random_gradient(result, one.seed(), position);
      });
    };
  };
  const Observer plainly = observer_with(made_contiguous(gradient));
  const Attempt<Outputs> expected = may_overlap(gradient) ? plainly(trial) : contiguous_gradients();
  if (!expected) return;
  moved.invented =
      gradient.neg && kind_of(gradient.dtype) != DtypeKind::Complex ? Invented::NegBit : Invented::Layout;
  moved.has_bit = has_bit(gradient);
  const Attempt<Outputs> actual = observer_with(gradient)(trial);
  if (actual) {
    judge(trial, *actual, {trial, *expected, plainly, FurtherInput{made_contiguous(gradient), observer_with}},
          moved);
    return;
  }
  // Autograd chooses this layout and the caller cannot, so even a deliberate raise is no refusal.
  const Fault fault{.rule = Rule::LayoutStrided,
                    .concerns = moved.concerns,
                    .text = fmt::format("depends on layout: when {}, backward raises: {}", moved.when,
                                        actual.raised().message),
                    .symptom = Symptom::Raises,
                    .invented = moved.invented};
  derivative_fault(trial, analysis_.slots(), fault, findings_, actual.raised()).finding.help =
      "autograd chooses that layout, so backward must take any: use reshape and not view, and do not write "
      "the gradient";
  faulty_.insert(moved.concerns);
}

}  // namespace opvet
