// transform/vmap: two incoming gradients or tangents at once, as in a vectorised Jacobian, against each
// alone.
#include <ATen/ops/_add_batch_dim.h>
#include <ATen/ops/_remove_batch_dim.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/transformed.h"
#include "checker/variants/layouts.h"

namespace opvet {
namespace {

constexpr std::int64_t kBatch = 2;

/// `observe(trial, element)` gives what one element of the batch should.
template <class F>
void compare_each(const Trial& trial, const Attempt<Outputs>& batched, const F& observe,
                  const Transformation& how, Findings& findings) {
  for (std::int64_t element = 0; element < kBatch; ++element) {
    const Observer alone = [&](const Trial& one) { return observe(one, element); };
    const Attempt<Outputs> expected = alone(trial);
    if (!expected ||
        !compare_with_eager(element_of(batched, element), {trial, *expected, alone}, how, findings))
      return;
  }
}

void batch_gradients(const Trial& trial, const Derivatives& analysis, Findings& findings) {
  const auto incoming = [&](std::int64_t element) {
    return Derivatives::random_incoming(trial.seed() + static_cast<std::uint64_t>(element));
  };
  const Attempt<Graph> graph = record_graph(trial, trial.arguments().fresh(), analysis.slots());
  if (!graph) return findings.undecided("it raises when run again: " + graph.raised().message);
  Tensors stacked;
  for (const at::Tensor& output : analysis.observed())
    stacked.push_back(at::stack({incoming(0)(stacked.size(), output), incoming(1)(stacked.size(), output)}));
  Attempt<Outputs> batched = Outputs{};
  const TensorFunction backward = [&](const Tensors& given) {
    batched = analysis.gradients_from(
        trial, *graph, [&](std::size_t position, const at::Tensor& /*output*/) { return given[position]; });
    return batched ? batched->tensors : Tensors();
  };
  Tensors gradients = vmapped(backward, stacked, BatchDimensions(stacked.size(), 0));
  if (batched) batched->tensors = std::move(gradients);
  const auto alone = [&](const Trial& one, std::int64_t element) {
    return analysis.gradients_of(one, incoming(element));
  };
  compare_each(trial, batched, alone,
               {Rule::TransformVmap, "under vmap over its incoming gradients", analysis.slots(),
                check_backward, "backward"},
               findings);
}

Attempt<Outputs> tangents_for(const Trial& trial, const Indices& slots, const Tensors& given) {
  const Attempt<Duals> duals = push_forward(trial, trial.arguments().fresh(), slots, given);
  if (!duals) return duals.raised();
  Outputs tangents;
  for (std::size_t i = 0; i < duals->tangents.size(); ++i) {
    Outputs::Place place = duals->primals.places[i];
    place.kind = Outputs::Kind::Tangent;
    tangents.add(duals->tangents[i], place);
  }
  return tangents;
}

/// As gradcheck and torch.autograd.functional do it, with the older batching that needs nothing of a
/// Function.
void batch_tangents(const Trial& trial, const Indices& slots, Findings& findings) {
  constexpr std::int64_t kLevel = 1;
  const Variant second = with_other_seed(trial, trial.values(), 0);
  if (!second) return;
  const auto given = [&](std::int64_t element) {
    return random_tangents(element == 0 ? trial : *second, slots);
  };
  Tensors stacked = given(0);
  const Tensors others = given(1);
  for (std::size_t i = 0; i < stacked.size(); ++i)
    stacked[i] = at::_add_batch_dim(at::stack({stacked[i], others[i]}), 0, kLevel);
  Attempt<Outputs> batched = tangents_for(trial, slots, stacked);
  for (std::size_t i = 0; batched && i < batched->tensors.size(); ++i) {
    at::Tensor& tangent = batched->tensors[i];
    if (tangent.defined()) tangent = at::_remove_batch_dim(tangent, kLevel, kBatch, 0);
  }
  const auto alone = [&](const Trial& one, std::int64_t element) {
    return tangents_for(one, slots, given(element));
  };
  compare_each(trial, batched, alone,
               {Rule::TransformVmap, "under vmap over its tangents", slots, check_forward_ad, "forward AD"},
               findings);
}

}  // namespace

void check_batched_derivatives(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return;
  const Variant plain = transformable(trial, all_contiguous(trial.values()), findings);
  if (!plain) return;
  const Derivatives& analysis = derivatives(trial);

  batch_gradients(*plain, analysis, findings);
  if (has_tangents(trial) && !trial.info().has_tag("inplace_view"))
    batch_tangents(*plain, analysis.slots(), findings);
}

}  // namespace opvet
