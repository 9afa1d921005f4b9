// layout/strided: the same logical call in other layouts, one tensor at a time, each compared with the
// contiguous call.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/layout/comparison.h"
#include "checker/variants/layouts.h"
#include "checker/variants/values.h"
#include "op_registry/departures.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using Values = std::vector<Value>;

/// Of a list of arguments or of outputs, the first stand for the rest.
constexpr int kMostElements = 3;
constexpr std::int64_t kTurns = 3;

/// Its layout can change without changing what the call means.
bool is_movable(const Trial& trial, std::size_t slot) {
  const TensorValue& tensor = trial.tensor(slot);
  return tensor.layout == Layout::Strided && tensor.storage.empty() && element_count(tensor.shape) > 0 &&
         !is_encoded(tensor.dtype) && !(trial.slots()[slot].written && may_overlap(tensor));
}

bool has_its_turn(const Trial& trial, const Relayout& layout, std::size_t tensor) {
  if (trial.is_spared()) return layout.common;
  return is_due(trial, (&layout - all_relayouts().data()) + static_cast<std::int64_t>(tensor), kTurns);
}

/// Triton ignores the neg and conj bits in every kernel, and only the dispatcher would resolve them.
bool is_fair(const Trial& trial, const TensorValue& relaid) {
  return trial.kernel_steps() == 0 || (!relaid.neg && !relaid.conj);
}

Variant replaced(const Trial& trial, std::size_t slot, TensorValue tensor) {
  Values values = trial.values();
  tensor_at(values, trial.slots()[slot]) = std::move(tensor);
  return vary(trial, std::move(values));
}

/// Where an `out` is resized by the call, gives it its final shape, so that it has a layout to change.
void size_outs(const Trial& trial, Values& values) {
  const Outputs& outputs = trial.expected();
  for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
    if (outputs.places[i].slot < 0 || !is_dense(outputs.tensors[i])) continue;
    const Slot& slot = trial.slots()[static_cast<std::size_t>(outputs.places[i].slot)];
    TensorValue& tensor = tensor_at(values, slot);
    if (!slot.is_out || !tensor.storage.empty() || outputs.tensors[i].sizes() == tensor.shape) continue;
    tensor = {.dtype = tensor.dtype, .shape = outputs.tensors[i].sizes().vec()};
    draw_missing_data(tensor, trial.seed());
  }
}

/// The layouts that the call came in.
void compare_given(const Trial& given, const Trial& contiguous, LayoutComparison& comparison) {
  std::vector<std::string> names;
  for (std::size_t slot = 0; slot < given.slots().size(); ++slot) {
    if (!is_movable(given, slot) || is_contiguous(given.tensor(slot))) continue;
    names.push_back(given.slots()[slot].name);
    comparison.of_call(replaced(contiguous, slot, given.tensor(slot)), contiguous,
                       {given.argument_name(slot), names.back() + " is not contiguous", slot},
                       /*with_gradients=*/true);
  }
  if (names.size() > 1 && !comparison.found_any()) {
    comparison.of_call(vary(contiguous, given.values()), contiguous,
                       {"", fmt::format("{} are not contiguous", fmt::join(names, ", "))},
                       /*with_gradients=*/true);
  }
}

void vary_argument(const Trial& contiguous, std::size_t slot, LayoutComparison& comparison) {
  const Slot& place = contiguous.slots()[slot];
  if (!is_movable(contiguous, slot) || !takes_any_layout(contiguous, slot) || place.element >= kMostElements)
    return;
  const std::string& argument = contiguous.argument_name(slot);
  const bool may_repeat =
      !place.written && contiguous.subject().claims.argument(argument).structure == Structure::General;
  for (const Relayout& layout : all_relayouts()) {
    if (comparison.is_settled(argument) || layout.gradient_only || !has_its_turn(contiguous, layout, slot))
      continue;
    const auto relaid =
        layout.repeats_values && !may_repeat ? std::nullopt : layout.apply(contiguous.tensor(slot));
    if (!relaid || !is_fair(contiguous, *relaid)) continue;
    const Variant repeated =
        layout.repeats_values ? replaced(contiguous, slot, made_contiguous(*relaid)) : nullptr;
    if (layout.repeats_values && !repeated) continue;
    comparison.of_call(replaced(contiguous, slot, *relaid), repeated ? *repeated : contiguous,
                       {argument, fmt::format("{} is {}", place.name, layout.adjective), slot},
                       layout.common || is_thorough(contiguous));
  }
}

void vary_incoming_gradient(const Trial& contiguous, const Derivatives& analysis, std::size_t output,
                            LayoutComparison& comparison) {
  const at::Tensor& like = analysis.observed()[output];
  if (!is_dense(like) || like.numel() == 0 || !from_torch(like.scalar_type())) return;
  const TensorValue gradient = made_contiguous(from_tensor(random_gradient(like, contiguous.seed(), output)));
  const std::string& name = analysis.output_name(output);
  const std::string concerns = "grad of " + without_element(name);
  for (const Relayout& layout : all_relayouts()) {
    if (comparison.is_settled(concerns) || !has_its_turn(contiguous, layout, output)) continue;
    if (const auto relaid = layout.apply(gradient); relaid && is_fair(contiguous, *relaid)) {
      comparison.of_incoming_gradient(
          contiguous, output, *relaid,
          {concerns, fmt::format("the incoming gradient of {} is {}", name, layout.adjective)});
    }
  }
}

}  // namespace

void check_layout(const Trial& trial, Findings& findings) {
  // Which intermediate result overflows depends on the order of the arithmetic, so the values are made
  // ordinary.
  const Variant ordinary = vary_zeroed(trial, tamed(trial.values(), kNearOverflow).value_or(trial.values()));
  const Trial& given = ordinary && ordinary->accepted() ? *ordinary : trial;
  Values values = given.values();
  for (std::size_t slot = 0; slot < given.slots().size(); ++slot) {
    if (is_movable(given, slot)) tensor_at(values, given.slots()[slot]) = made_contiguous(given.tensor(slot));
  }
  if (trial.settings().variants) size_outs(given, values);
  const Variant other =
      values == given.values() && &given != &trial ? nullptr : vary_zeroed(given, std::move(values));
  const Trial& contiguous = other ? *other : given;
  if (!contiguous.accepted()) return findings.undecided("it rejects contiguous tensors");

  findings.not_applicable(trial.subject().is_random() ? "it is random"
                                                      : "no tensor has another layout to try");
  const Derivatives& analysis = derivatives(contiguous);
  LayoutComparison comparison(contiguous, findings);
  compare_given(given, contiguous, comparison);
  for (std::size_t slot = 0; trial.settings().variants && slot < trial.slots().size(); ++slot)
    vary_argument(contiguous, slot, comparison);
  const std::size_t outputs =
      analysis.runs() ? std::min<std::size_t>(analysis.outputs().size(), kMostElements) : 0;
  for (std::size_t output = 0; output < outputs; ++output)
    vary_incoming_gradient(contiguous, analysis, output, comparison);
}

}  // namespace opvet
