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

std::int64_t elements_of(const Trial& trial) {
  std::int64_t count = element_count(trial.call());
  for (const Shape& shape : result_shapes(trial)) count += std::min(element_count(shape), kMaxElements);
  return count;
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
      auto longer = stand_in(sizes_.with_long(resizing, one->first, /*narrows=*/true), Spared::Variants);
      if (!longer)
        longer = stand_in(sizes_.with_long(resizing, one->first, /*narrows=*/false), Spared::Variants);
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
  std::unique_ptr<const Trial> stand_in(const Resizing& resizing, Spared spared = Spared::Nothing) const {
    std::unique_ptr<const Trial> resized = try_sizes(resizing);
    if (!resized || elements_of(*resized) > kHugeCall || holds_no_values(resized->expected())) return nullptr;
    resized->spare(spared);
    if (!is_finite(resized->expected()) && is_finite(trial_.expected())) return nullptr;
    return strays_in_memory(*resized) && !strays_in_memory(trial_) ? nullptr : std::move(resized);
  }

  /// The sizes that the operator lets shrink while all the others stay.
  std::set<std::int64_t> free_alone() const {
    std::set<std::int64_t> sizes = sizes_.free();
    std::erase_if(sizes, [&](std::int64_t size) {
      const std::unique_ptr<const Trial> resized = try_sizes(sizes_.rows_first({size}));
      return !resized || strays_in_memory(*resized);
    });
    return sizes;
  }

  const Trial& trial_;
  Sizes sizes_;
};

}  // namespace

Reduction reduce(const Trial& trial) {
  // A far call is large on purpose, and gets few checks anyway.
  if (!trial.accepted() || has_any(trial.call().invented, kFarChanges)) return {};
  const std::int64_t elements = elements_of(trial);
  if (elements <= kLargeCall) return {};
  trial.monitor().start_check(kReducing);
  const bool is_huge = elements > kHugeCall;
  Reduction reduction = trial.settings().variants ? Reducer(trial).run(is_huge) : Reduction();
  if (is_huge || reduction.small) trial.spare(is_huge ? Spared::Precisions : Spared::Variants);
  return reduction;
}

}  // namespace opvet
