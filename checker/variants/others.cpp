#include "checker/variants/others.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "checker/variants/extents.h"
#include "checker/variants/layouts.h"
#include "checker/variants/values.h"
#include "model/random.h"

namespace opvet {
namespace {

bool holds_extents(const Trial& trial, std::size_t slot) {
  return is_extent(trial.info().arguments[trial.slots()[slot].argument], trial.tensor(slot));
}

/// Each column keeps its values, as the columns of coordinates must. Numbers that rise from 0 may be offsets.
void rotate_rows(TensorValue& tensor) {
  if (!tensor.data || tensor.shape.empty() || element_count(tensor.shape) == 0) return;
  std::visit(
      [&](auto& numbers) {
        if (numbers.front() == 0 && std::ranges::is_sorted(numbers)) return;
        std::ranges::rotate(numbers, numbers.begin() + (std::ssize(numbers) / tensor.shape.front()));
      },
      tensor.data.edit());
}

void grow(TensorValue& tensor, std::size_t dimension, std::int64_t size) {
  const auto from = static_cast<std::size_t>(tensor.shape[dimension]);
  const auto outer = static_cast<std::size_t>(element_count(
      Shape(tensor.shape.begin(), tensor.shape.begin() + static_cast<std::ptrdiff_t>(dimension))));
  tensor.shape[dimension] = size;
  if (!tensor.data || outer == 0) return;
  std::visit(
      [&]<class T>(T& numbers) {
        const std::size_t inner = numbers.size() / outer / from;
        T more;
        for (std::size_t block = 0; block < outer; ++block) {
          for (std::size_t i = 0; i < static_cast<std::size_t>(size); ++i)
            std::ranges::copy(std::span(numbers).subspan(((block * from) + (i % from)) * inner, inner),
                              std::back_inserter(more));
        }
        numbers = std::move(more);
      },
      tensor.data.edit());
}

}  // namespace

Indices all_slots(const Trial& trial) {
  Indices slots(trial.slots().size());
  std::iota(slots.begin(), slots.end(), 0);
  return slots;
}

bool has_separate_tensors(const Trial& trial) {
  return std::ranges::all_of(all_slots(trial), [&](std::size_t slot) {
    const TensorValue& tensor = trial.tensor(slot);
    return is_dense(trial.arguments().originals()[slot]) && tensor.storage.empty() && !may_overlap(tensor);
  });
}

std::vector<Value> with_other_numbers(const Trial& trial, const Indices& slots) {
  std::vector<Value> values = trial.values();
  for (const std::size_t slot : slots) {
    TensorValue& tensor = tensor_at(values, trial.slots()[slot]);
    const ArgumentClaims claims = trial.subject().claims.argument(trial.argument_name(slot));
    const bool is_general = claims.structure == Structure::General;
    if (is_inexact(tensor.dtype) && (!claims.bounded || !is_general)) {
      redraw_nearby(tensor, mix(trial.seed(), slot), /*keeps_ratios=*/!is_general);
    } else if (!holds_extents(trial, slot)) {
      rotate_rows(tensor);
    }
  }
  return values;
}

Shape growable_sizes(const Trial& trial) {
  Shape sizes;
  for (const std::size_t slot : all_slots(trial)) {
    if (holds_extents(trial, slot)) return {};
    for (const std::int64_t size : trial.tensor(slot).shape) {
      if (size > 1 && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

Variant grown(const Trial& trial, std::int64_t from, std::int64_t to) {
  std::vector<Value> values = all_contiguous(trial.values());
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    for (std::size_t dimension = 0; dimension < tensor.shape.size(); ++dimension) {
      if (tensor.shape[dimension] == from) grow(tensor, dimension, to);
    }
  }
  return vary(trial, std::move(values), Invented::GuessedSize);
}

}  // namespace opvet
