#include "op_registry/generator/family.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "op_registry/generator/discovery.h"
#include "op_registry/generator/options.h"

namespace opvet {
namespace {

constexpr std::int64_t kTieProbes = 600;
constexpr std::int64_t kMostInputElements = kMaxDrawnElements / 2;
constexpr double kMostOutputElements = 2 * kMaxDrawnElements;
constexpr std::size_t kSizeAnswers = 8;

/// A call that kills the operator is just what the fuzzer should draw, and shrink.
bool is_allowed(const Probe& probe) { return merit_of(probe) > 0 || probe.killed(); }

std::optional<Dtype> dtype_of(const Part& part) {
  std::optional<Dtype> dtype;
  for_each_tensor(part.value, [&](const TensorValue& tensor) { dtype = tensor.dtype; });
  return dtype;
}

Sketch with_dtypes(Sketch sketch, const std::vector<std::optional<Dtype>>& dtypes) {
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    if (const std::optional<Dtype>& dtype = dtypes[i]) set_dtype(sketch[i], *dtype, false);
  }
  return sketch;
}

bool fits(const Sketch& sketch) {
  bool small = true;
  for_each_input(sketch, [&](const Part&, const TensorValue& tensor) {
    double elements = 1;
    for (const std::int64_t size : tensor.shape)
      elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
    small = small && elements <= kMostInputElements;
  });
  return small;
}

}  // namespace

Family::Family(Prober& prober, Sketch sketch)
    : info_(&prober.info()),
      sketch_(std::move(sketch)),
      ties_(learn_ties(prober, sketch_, kTieProbes)),
      output_elements_(std::max<std::int64_t>(output_elements(prober.probe(sketch_)), 1)),
      freedoms_(sketch_.size()) {
  const Sketch unequal = spread(prober, sketch_, ties_);
  learn_dtypes(prober);
  for (std::size_t i = 0; i < sketch_.size(); ++i) {
    learn_options(prober, unequal, i);
    if (dtype_of(sketch_[i])) learn_tensor(prober, i);
  }
  for (const Tie& tie : ties_.ties) spans_.push_back(learn_span(prober, tie));
}

Family::Span Family::learn_span(Prober& prober, const Tie& tie) const {
  const auto answer = [&](std::int64_t count) -> const Probe& {
    return prober.probe(with_count(sketch_, tie, count));
  };
  Span span{tie.count, tie.count + 1};
  for (const std::int64_t low : {2, 1, 0}) {
    if (low < span.low && is_allowed(answer(low))) span.low = low;
  }
  for (const std::int64_t count : {tie.count + 1, tie.count + 3, tie.count + 15}) {
    if (!is_allowed(answer(count))) break;
    span.high = count == tie.count + 15 ? std::max(count, kMaxDrawnSize / tie.sites.front().factor) : count;
    const double ratio =
        static_cast<double>(output_elements(answer(count))) / static_cast<double>(output_elements_);
    if (ratio > 1)
      span.growth = std::log(ratio) / std::log(static_cast<double>(count) / static_cast<double>(tie.count));
  }
  return span;
}

void Family::learn_options(Prober& prober, const Sketch& unequal, std::size_t argument) {
  const Part& part = sketch_[argument];
  Freedom& freedom = freedoms_[argument];
  const std::int64_t usual = std::max<std::int64_t>(output_elements(prober.probe(unequal)), 1);
  const bool tied = ties_.holds(argument) && !part.is(TypeKind::Tensor);
  bool sizes_outputs = false;
  for (Value& value : options_for(prober, sketch_, argument, Reach::Wide)) {
    const Probe& answer = prober.probe(with_value(tied ? sketch_ : unequal, argument, value));
    if (!tied && is_allowed(answer)) {
      sizes_outputs = sizes_outputs || (value.is_number() && output_elements(answer) != usual);
      const bool too_large = output_elements(answer) > std::max<std::int64_t>(8 * usual, 64);
      if (too_large && value.is<std::int64_t>()) break;  // Those that follow are larger still.
      if (!too_large) freedom.values.push_back(std::move(value));
      continue;
    }
    Sketch relative = with_value(sketch_, argument, value);
    if (merit_of(prober.probe(relative)) > 0) {
      if (!tied || !value.is_number()) relatives_.push_back(std::move(relative));
    } else if (value.is<bool>() || value.is<std::string>()) {
      if (std::optional<Sketch> repaired = repair_around(prober, relative, argument))
        relatives_.push_back(std::move(*repaired));
    }
  }
  if (!freedom.values.empty()) {
    freedom.values.insert(freedom.values.begin() + (freedom.values.front().is<None>() ? 1 : 0), part.value);
  }
  if (part.type().list || (!part.is(TypeKind::Float) && !part.is(TypeKind::Scalar)) || sizes_outputs) return;
  const auto takes = [&](double number) {
    return is_allowed(prober.probe(with_value(sketch_, argument, number)));
  };
  if (!takes(0.75)) return;
  freedom.range.emplace();
  if (!takes(-0.75)) freedom.range->low = 0;
  if (!takes(1.75)) freedom.range->high = 1;
}

void Family::learn_tensor(Prober& prober, std::size_t argument) {
  Sketch gapped = sketch_;
  gapped[argument].arrangement = Arrangement::Gapped;
  freedoms_[argument].any_strides = !prober.info().needs_contiguous() && is_allowed(prober.probe(gapped));
  // Such fills may have been chosen only to keep the outputs finite.
  const Filling fill = sketch_[argument].fill;
  if (fill == Filling::Positive || fill == Filling::Unit || fill == Filling::AboveOne ||
      fill == Filling::Matrix) {
    Sketch free = sketch_;
    free[argument].fill = Filling::Any;
    freedoms_[argument].any_fill =
        is_inexact(dtype_of(free[argument]).value_or(Dtype::Bool)) && prober.accepts(free);
  }
}

void Family::learn_dtypes(Prober& prober) {
  using Dtypes = std::vector<std::optional<Dtype>>;
  const Dtypes unchanged(sketch_.size());
  std::vector<Dtypes> together;
  std::vector<Dtypes> mixed;
  const auto keep = [&](Dtypes dtypes, std::vector<Dtypes>& kept) {
    const Sketch sketch = with_dtypes(sketch_, dtypes);
    if (sketch == sketch_ || !is_allowed(prober.probe(sketch))) return false;
    kept.push_back(std::move(dtypes));
    return true;
  };
  const TensorValue* primary = primary_of(sketch_);
  for (const Dtype dtype : primary == nullptr ? std::span<const Dtype>() : common_dtypes()) {
    Dtypes alike = unchanged;
    Dtypes of_same_rank = unchanged;  // Weights and statistics often stay in float32.
    for (std::size_t i = 0; i < sketch_.size(); ++i) {
      for_each_tensor(sketch_[i].value, [&](const TensorValue& tensor) {
        if (tensor.dtype == primary->dtype) alike[i] = dtype;
        if (tensor.dtype == primary->dtype && tensor.shape.size() == primary->shape.size())
          of_same_rank[i] = dtype;
      });
    }
    if (!keep(std::move(alike), together)) keep(std::move(of_same_rank), together);
  }
  for (std::size_t i = 0; i < sketch_.size(); ++i) {
    const std::optional<Dtype> own = dtype_of(sketch_[i]);
    for (const Dtype dtype : {Dtype::Float64, Dtype::BFloat16, Dtype::Int64, Dtype::Int32}) {
      Dtypes one = unchanged;
      one[i] = dtype;
      const bool sensible = own && (is_inexact(*own) || !is_inexact(dtype));
      if (sensible && std::ranges::find(together, one) == together.end()) keep(std::move(one), mixed);
    }
  }
  // A third of the calls keep the first dtypes, and at most a sixth mix them.
  const std::size_t repeats = together.empty() ? 0 : 1 + (3 * mixed.size() / together.size());
  dtypes_.assign(1 + (((repeats * together.size()) + mixed.size()) / 2), unchanged);
  for (const Dtypes& dtypes : together) dtypes_.insert(dtypes_.end(), repeats, dtypes);
  dtypes_.insert(dtypes_.end(), mixed.begin(), mixed.end());
}

void Family::draw_sizes(Chooser& chooser, Reach reach, Sketch& sketch) const {
  const auto growth = [&](std::size_t i, std::int64_t count) {
    return std::pow(
        static_cast<double>(std::max<std::int64_t>(count, 1)) / static_cast<double>(ties_.ties[i].count),
        spans_[i].growth);
  };
  auto outputs = static_cast<double>(output_elements_);
  for (std::size_t i = 0; i < std::max(spans_.size(), kSizeAnswers); ++i) {
    const Span span = i < spans_.size() ? spans_[i] : Span{};
    std::int64_t count = draw_size(chooser, reach, span.low, span.high);
    if (i >= spans_.size()) continue;
    // The sizes drawn first get the room: the later ones are still at their small first values.
    while (count > std::max<std::int64_t>(span.low, 1) && (outputs * growth(i, count) > kMostOutputElements ||
                                                           !fits(with_count(sketch, ties_.ties[i], count)))) {
      count -= 1 + (count / 8);
    }
    count = std::max(count, span.low);
    outputs *= growth(i, count);
    sketch = with_count(std::move(sketch), ties_.ties[i], count);
  }
}

std::optional<Call> Family::draw(Chooser& chooser, Reach reach) const {
  const auto& dtypes = pick(chooser, dtypes_);
  Sketch sketch = reach == Reach::Wide ? with_dtypes(sketch_, dtypes) : sketch_;
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    Part& part = sketch[i];
    const Freedom& freedom = freedoms_[i];
    const std::size_t level = chooser.below(std::max<std::size_t>(freedom.values.size(), 1));
    if (!freedom.values.empty() && (!part.is(TypeKind::Tensor) || level == 0))
      part.value = freedom.values[level];
    if (part.is(TypeKind::Tensor)) {
      const Arrangement arrangement = draw_arrangement(chooser, reach);
      if (freedom.any_strides) part.arrangement = arrangement;
      if (one_in(chooser, 2) && freedom.any_fill && reach == Reach::Wide) part.fill = Filling::Any;
    } else if (part.is(TypeKind::Float) || part.is(TypeKind::Scalar)) {
      const bool drawn = one_in(chooser, 3);
      const double number = draw_float(chooser, reach, freedom.range.value_or(ValueRange{}));
      if (drawn && freedom.range) part.value = number;
    }
  }
  draw_sizes(chooser, reach, sketch);
  return fill_in(*info_, sketch, chooser, reach);
}

}  // namespace opvet
