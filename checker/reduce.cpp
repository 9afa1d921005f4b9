#include "checker/reduce.h"

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/values.h"
#include "checker/judge/findings.h"
#include "checker/variants/resize.h"
#include "model/limits.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

constexpr std::size_t kMostLongOnes = 4;

std::vector<Shape> result_shapes(const Trial& trial) {
  std::vector<Shape> shapes;
  for (const at::Tensor& result : trial.expected().tensors) {
    if (is_dense(result)) shapes.push_back(result.sizes().vec());
  }
  return shapes;
}

/// As a kernel does that takes for granted a size, or a multiple of its block.
bool strays_in_memory(const Trial& trial) {
  Findings findings;
  check_uninitialized(trial, findings);
  check_bounds(trial, findings);
  return !findings.sightings().empty();
}

class Reducer {
 public:
  explicit Reducer(const Trial& trial)
      : trial_(trial), sizes_(trial.info(), bind_call(trial.info(), trial.call()), result_shapes(trial)) {}

  Reduction run(bool is_huge) {
    Reduction reduction;
    Resizing resizing;
    const auto works = [&](Resizing candidate) {
      resizing = std::move(candidate);
      if (sizes_.elements(resizing) <= std::min(sizes_.elements(), kHugeCall) / 2)
        reduction.small = stand_in(resizing);
      return reduction.small != nullptr;
    };
    if (!works(sizes_.rows_first(sizes_.free())) && !works(sizes_.in_proportion()) &&
        !works(sizes_.rows_first(free_alone())))
      return {};
    for (auto one = resizing.rbegin(); is_huge && one != resizing.rend(); ++one) {
      if (reduction.long_ones.size() == kMostLongOnes) break;
      const std::int64_t size = one->first;
      auto longer = stand_in(sizes_.with_long(sizes_.narrowed_for(resizing, size), size), Spared::Variants);
      if (!longer) longer = stand_in(sizes_.with_long(resizing, size), Spared::Variants);
      if (longer) reduction.long_ones.push_back(std::move(longer));
    }
    return reduction;
  }

 private:
  /// Null unless the operator accepts it.
  std::unique_ptr<const Trial> try_sizes(const Resizing& resizing) const {
    Call call = make_call(trial_.info(), sizes_.apply(resizing), trial_.call().origin, trial_.call().context);
    call.invented = trial_.call().invented | Invented::Reduced;
    if (trial_.monitor().is_fatal(call)) return nullptr;
    std::string unbuildable;
    auto resized = make_trial(trial_.subject(), std::move(call), trial_.settings(), trial_.monitor(),
                              trial_.position(), unbuildable);
    return resized && resized->accepted() ? std::move(resized) : nullptr;
  }

  /// Null if the new sizes seem to break a precondition, even one that the operator does not check.
  std::unique_ptr<const Trial> stand_in(const Resizing& resizing, Spared spared = Spared::Nothing) {
    std::unique_ptr<const Trial> resized = try_sizes(resizing);
    if (!resized || resized->elements_run() > kHugeCall || holds_no_values(resized->expected()))
      return nullptr;
    resized->spare(spared);
    if (!is_finite(resized->expected()) && is_finite(trial_.expected())) return nullptr;
    return strays_by_its_sizes(*resized) ? nullptr : std::move(resized);
  }

  /// If the call itself strays too, that is the operator's fault, and says nothing of the new sizes.
  bool strays_by_its_sizes(const Trial& resized) {
    if (!strays_in_memory(resized)) return false;
    if (!original_strays_) original_strays_ = strays_in_memory(trial_);
    return !*original_strays_;
  }

  /// The sizes that the operator lets shrink while all the others stay.
  std::set<std::int64_t> free_alone() {
    std::set<std::int64_t> sizes = sizes_.free();
    std::erase_if(sizes, [&](std::int64_t size) {
      const std::unique_ptr<const Trial> resized = try_sizes(sizes_.rows_first({size}));
      return !resized || strays_by_its_sizes(*resized);
    });
    return sizes;
  }

  const Trial& trial_;
  Sizes sizes_;
  std::optional<bool> original_strays_;
};

}  // namespace

Reduction reduce(const Trial& trial) {
  // A far call is large on purpose, and gets few checks anyway.
  if (!trial.accepted() || has_any(trial.call().invented, kFarChanges)) return {};
  if (trial.elements_run() <= kLargeCall) return {};
  trial.monitor().start_check(kReducing);
  const bool is_huge = trial.elements_run() > kHugeCall;
  Reduction reduction = trial.settings().variants ? Reducer(trial).run(is_huge) : Reduction();
  if (is_huge || reduction.small) trial.spare(is_huge ? Spared::Precisions : Spared::Variants);
  return reduction;
}

}  // namespace opvet
