// transform/vmap: a batch of two calls, the trial's own and one with other numbers, against each alone.
#include <ATen/ops/stack.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/composite/choices.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/forms.h"
#include "checker/run/transformed.h"
#include "checker/variants/layouts.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSubsets = 32;

enum class Place : std::uint8_t { First, Middle, Last, Mixed, Nested };

constexpr auto kPlaceWords =
    std::to_array<std::string_view>({"", ", batched in a middle dimension", ", batched in the last dimension",
                                     ", batched in different dimensions", ", twice nested"});

class Batch {
 public:
  Batch(const Trial& trial, Indices batched)
      : trial_(trial),
        batched_(std::move(batched)),
        other_(vary(trial, with_other_numbers(trial, batched_))) {
    // The number of elements that a result has may depend on the values.
    if (other_ && (!other_->accepted() ||
                   forms_of(other_->expected(), trial.info()) != forms_of(trial.expected(), trial.info())))
      other_.reset();
  }

  /// False once there is no point in going on.
  bool compare(Place place, Findings& findings) {
    BatchDimensions dimensions(trial_.slots().size());
    for (const std::size_t slot : batched_) dimensions[slot] = dimension_at(place, slot);
    if (place != Place::Nested && !tried_.insert(dimensions).second) return true;
    const Subject subject = transformed(trial_, [&](const TensorFunction& function, const Tensors& inputs) {
      const TensorFunction inner = [&](const Tensors& some) { return vmapped(function, some, dimensions); };
      return place == Place::Nested ? vmapped(inner, inputs, dimensions) : inner(inputs);
    });
    Attempt<Outputs> outputs = execute(Trial(trial_, subject), stacked(place, dimensions));
    const Transformation vmap{Rule::TransformVmap, words(place), {}, check_forward, "", doubt()};
    if (place == Place::Nested) {
      if (!compare_with_eager(element_of(element_of(outputs, 1), 0), results_of(trial_), vmap, findings))
        return false;
      outputs = element_of(outputs, 0);
    }
    return compare_with_eager(element_of(outputs, 0), results_of(trial_), vmap, findings) &&
           compare_with_eager(element_of(outputs, 1), results_of(second()), vmap, findings, &trial_);
  }

 private:
  const Trial& second() const { return other_ ? *other_ : trial_; }

  std::int64_t dimension_at(Place place, std::size_t slot) const {
    const std::int64_t rank = std::ssize(trial_.tensor(slot).shape);
    if (place == Place::Last || (place == Place::Mixed && slot != batched_.front())) return rank;
    return place == Place::Middle ? rank / 2 : 0;
  }

  /// The batch as a caller has it, contiguous with its dimension in that place. If the operator does not take
  /// such a slice in a loop either, each element is contiguous instead: a fault of layout is not vmap's.
  Tensors stacked(Place place, const BatchDimensions& dimensions) const {
    const auto stack = [&](bool in_place) {
      Tensors tensors = trial_.arguments().fresh();
      for (const std::size_t slot : batched_) {
        const at::Tensor& own = trial_.arguments().originals()[slot];
        const std::int64_t dimension =
            in_place && takes_any_layout(trial_, slot) ? dimensions[slot].value_or(0) : 0;
        tensors[slot] =
            at::stack({own, second().arguments().originals()[slot]}, dimension).movedim(dimension, 0);
        if (place == Place::Nested) tensors[slot] = at::stack({tensors[slot], at::stack({own, own})});
      }
      return tensors;
    };
    if (place == Place::First || place == Place::Nested) return stack(false);
    Tensors slices = stack(true);
    for (const std::size_t slot : batched_) slices[slot] = slices[slot][0];
    const Attempt<Outputs> looped = execute(trial_, slices);
    return stack(looped && mismatches(trial_, *looped, trial_.expected()).empty());
  }

  std::string doubt() const {
    const bool is_usual =
        !is_backward_operator(trial_.info()) || batched_ == Indices{0} || batched_ == all_slots(trial_);
    return is_usual ? "" : "its forward does not hand a backward operator just these arguments batched";
  }

  std::string words(Place place) const {
    std::vector<std::string> names;
    for (const std::size_t slot : batched_) names.push_back(trial_.slots()[slot].name);
    return fmt::format("under vmap over `{}`{}", fmt::join(names, "` and `"),
                       kPlaceWords.at(static_cast<std::size_t>(place)));
  }

  const Trial& trial_;
  Indices batched_;
  Variant other_;
  std::set<BatchDimensions> tried_;
};

/// Without one, PyTorch loops over the batch, and there is nothing of the author's to check.
bool has_vmap_rule(const Subject& subject) {
  return !subject.handle || subject.handle->hasKernelForDispatchKey(c10::DispatchKey::FuncTorchBatched) ||
         subject.handle->hasKernelForDispatchKey(c10::DispatchKey::FuncTorchBatchedDecomposition);
}

}  // namespace

void check_vmap(const Trial& trial, Findings& findings) {
  if (!has_vmap_rule(trial.subject()))
    return findings.not_applicable("it has no vmap rule, so PyTorch loops or raises");
  if (std::ranges::any_of(trial.slots(), &Slot::is_out) || trial.info().has_tag("inplace_view"))
    return findings.not_applicable("vmap takes no out= form, and no change of metadata in place");
  const Variant plain = transformable(trial, all_contiguous(trial.values()), findings);
  if (!plain) return;
  std::vector<Candidate> candidates;
  for (const Slot& slot : trial.slots())
    candidates.push_back({slot.name, slot.written ? Candidate::Use::Written : Candidate::Use::Read});
  const Choices choices = make_choices(candidates, trial.seed(), kMostSubsets);
  if (!choices.exhaustive)
    findings.remark(fmt::format("not exhaustive: {} seeded choices of batched tensors", choices.list.size()));
  for (std::int64_t number = 0; const Choice& choice : choices.list) {
    Indices batched = all_slots(trial);
    std::erase_if(batched, [&](std::size_t slot) { return choice[slot] == '0'; });
    // Several elements would be written into one.
    if (batched.empty() || std::ranges::any_of(all_slots(trial), [&](std::size_t slot) {
          return trial.slots()[slot].written && choice[slot] == '0';
        }))
      continue;
    if (!is_due(trial, number++, std::ssize(choices.list) - 1)) continue;
    Batch batch(*plain, std::move(batched));
    for (const Place place : {Place::First, Place::Middle, Place::Last, Place::Mixed, Place::Nested}) {
      if (!batch.compare(place, findings)) break;
    }
  }
}

}  // namespace opvet
