#include "op_registry/generator/discovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/text.h"
#include "op_registry/binding.h"
#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/options.h"
#include "op_registry/generator/search.h"

namespace opvet {
namespace {

/// The operator that the dispatcher found no kernel for, if that is the error.
std::optional<std::string> missing_kernel(const Probe& answer) {
  constexpr std::string_view kStart = "Could not run '";
  if (!answer.error.starts_with(kStart)) return std::nullopt;
  return answer.error.substr(kStart.size(), answer.error.find('\'', kStart.size()) - kStart.size());
}

/// The sketch with a kind of tensor that there is a kernel for: in the first argument, or else in all.
std::optional<Sketch> with_a_kernel(Prober& prober, const Sketch& dense) {
  if (!missing_kernel(prober.probe(dense))) return dense;
  for (const bool everywhere : {false, true}) {
    for (const Layout layout : {Layout::SparseCoo, Layout::SparseCsr, Layout::Mkldnn, Layout::Strided}) {
      Sketch sketch = dense;
      for (TensorValue* tensor : inputs_of(sketch)) {
        if (!is_inexact(tensor->dtype)) continue;
        tensor->layout = layout;
        if (layout == Layout::Strided) tensor->dtype = Dtype::QUInt8;
        if (!everywhere) break;
      }
      const Probe& answer = prober.probe(sketch);
      if (answer.accepted() || (!answer.error.empty() && !missing_kernel(answer))) return sketch;
    }
  }
  return std::nullopt;
}

/// Undoes what the search changed in passing: sizes that grew or became 1, and floats that became integers.
void tidy(Prober& prober, Sketch& sketch, const Sketch& start) {
  const auto adopt = [&](Sketch candidate) {
    if (merit_of(prober.probe(candidate)) >= merit_of(prober.probe(sketch))) sketch = std::move(candidate);
  };
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    const auto* first = start[i].value.get_if<TensorValue>();
    if (first == nullptr || !is_inexact(first->dtype) ||
        is_inexact(std::get<TensorValue>(sketch[i].value).dtype))
      continue;
    Sketch candidate = sketch;
    set_dtype(candidate[i], first->dtype, true);
    adopt(std::move(candidate));
  }
  const Shape shape = primary_shape(sketch);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const bool everywhere : {true, false}) {
      Sketch candidate = sketch;
      for (TensorValue* tensor : inputs_of(candidate)) {
        if (everywhere) std::ranges::replace(tensor->shape, shape[axis], kFirstSize);
        if (tensor->shape.size() == shape.size() && tensor->shape[axis] == shape[axis])
          tensor->shape[axis] = kFirstSize;
      }
      adopt(std::move(candidate));
    }
  }
}

/// Losses take a target as probabilities, or as classes.
std::optional<Sketch> with_class_target(Prober& prober, Sketch sketch) {
  const std::optional<std::size_t> target = prober.info().argument_index("target");
  auto* tensor = target ? sketch[*target].value.get_if<TensorValue>() : nullptr;
  if (!target || tensor == nullptr || tensor->shape.size() != 2 || !is_inexact(tensor->dtype))
    return std::nullopt;
  *tensor = {.dtype = Dtype::Int64, .shape = {tensor->shape.front()}};
  // Where it merely broadcasts, a floating vector is accepted too.
  Sketch floating = with_value(sketch, *target, TensorValue{.shape = tensor->shape});
  sketch[*target].fill = Filling::Index;
  return prober.accepts(sketch) && !prober.accepts(floating) ? std::optional(std::move(sketch))
                                                             : std::nullopt;
}

/// An integer is a dim if the operator says so of one that is out of range, whatever its name.
void learn_dims(Prober& prober, Sketch& sketch) {
  const std::int64_t rank = std::ssize(primary_shape(sketch));
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    Part& part = sketch[i];
    Shape numbers = integers_in(part.value);
    if (!part.is(TypeKind::Int) || numbers.empty()) continue;
    if (part.role == Role::Dim && numbers.back() > rank + 1) part.role = Role::Size;
    if (part.role != Role::Unknown || numbers.back() >= rank) continue;
    numbers.back() = rank + 2;
    const Value beyond = part.type().list ? integers(numbers) : Value(numbers.back());
    const std::vector<std::string> words = words_of(prober.probe(with_value(sketch, i, beyond)).error);
    if (any_among(words, "dim dimension axis") && any_among(words, "range") &&
        !any_among(words, "size length"))
      part.role = Role::Dim;
  }
}

/// A vector for a weight may be accepted as a special case of a matrix.
void widen_weights(Prober& prober, Sketch& sketch) {
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    const auto* tensor = sketch[i].value.get_if<TensorValue>();
    if (tensor == nullptr || sketch[i].role != Role::Channel || tensor->shape.size() != 1) continue;
    TensorValue matrix = *tensor;
    set_rank(matrix.shape, 2);
    Sketch candidate = with_value(sketch, i, std::move(matrix));
    if (output_elements(prober.probe(candidate)) > output_elements(prober.probe(sketch)))
      sketch = std::move(candidate);
  }
}

/// A kernel reads a vector of weights out of a matrix without a word, and its backward then returns a vector.
void narrow_to_fit_gradients(Prober& prober, Sketch& sketch) {
  constexpr std::size_t kMostTensors = 4;
  const std::size_t count = std::min(inputs_of(sketch).size(), kMostTensors + 1);
  const bool may_launch = prober.probe(sketch).steps > 0 || prober.executor().has_device();
  if (count < 2 || !may_launch || is_pytorchs(prober.info())) return;
  for (const Shape& narrow : {Shape{kFirstSize}, Shape{1}}) {
    for (std::size_t chosen = 0; chosen < std::size_t{1} << count; chosen += 2) {
      Sketch candidate = sketch;
      for (std::size_t i = 1; i < count; ++i) {
        if (((chosen >> i) & 1U) != 0) inputs_of(candidate)[i]->shape = narrow;
      }
      if (!prober.is_differentiable(candidate)) continue;
      sketch = std::move(candidate);
      return prober.require_fitting_gradients();
    }
  }
}

/// Integers are taken for indices until it is plain that they are just numbers.
void free_integers(Prober& prober, Sketch& sketch) {
  const TensorValue* primary = primary_of(sketch);
  if (primary == nullptr || is_inexact(primary->dtype)) return;
  const OperatorInfo& info = prober.info();
  const Probe& answer = prober.probe(sketch);
  const auto* output = answer.outputs.empty() ? nullptr : answer.outputs.front().get_if<TensorValue>();
  const bool elementwise = !info.is_aten() && output != nullptr && output->shape == primary->shape;
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    const bool named_as_data =
        elementwise && any_among(words_of(sketch[i].parameter->name), "self input other x y a b");
    if (sketch[i].fill != Filling::Index || (!info.has_tag("pointwise") && !named_as_data)) continue;
    Sketch candidate = sketch;
    candidate[i].fill = Filling::Any;
    if (prober.accepts(candidate)) sketch = std::move(candidate);
  }
}

std::optional<Sketch> with_tensor(Prober& prober, Sketch sketch, std::size_t argument) {
  guess_argument(sketch, argument);
  const std::int64_t probes = effort_for(prober).repair_probes;
  std::optional<Sketch> found = search(prober, sketch, {2 * probes, probes}).accepted;
  if (found) found = improve(prober, std::move(*found));
  return found;
}

void add_optional_tensors(Prober& prober, Discovery& discovery) {
  Sketch full = with_optional_tensors(discovery.least);
  const int merit = merit_of(prober.probe(discovery.least));
  if (merit_of(prober.probe(full)) < merit) full = discovery.least;
  for (std::size_t i = 0; i < full.size(); ++i) {
    if (!full[i].is(TypeKind::Tensor) || !full[i].absent()) continue;
    std::optional<Sketch> found = with_tensor(prober, full, i);
    if (found && merit_of(prober.probe(*found)) >= merit) {
      full = std::move(*found);
      continue;
    }
    if (!found && full != discovery.least) found = with_tensor(prober, discovery.least, i);
    if (found) discovery.sketches.push_back(std::move(*found));
  }
  discovery.sketches.insert(discovery.sketches.begin(), std::move(full));
}

}  // namespace

Effort effort_for(const Prober& prober) {
  if (prober.is_brief()) return {1500, 300, 20, 100, 3, 2, 4, 10};
  return {30000, 6000, 400, 600, 12, 4, 10, 24};
}

Discovery discover(Prober& prober) {
  const Effort effort = effort_for(prober);
  prober.allow_crashes(effort.crashes);
  const Sketch dense = first_guess(prober.info());
  const Sketch start = with_a_kernel(prober, dense).value_or(dense);
  if (const std::optional<std::string> missing = missing_kernel(prober.probe(start))) {
    return {.failure =
                fmt::format("{} has no kernel for dense, sparse, mkldnn or quantized CPU tensors", *missing)};
  }
  // Few checks apply to other than dense tensors.
  const bool brief = prober.is_brief() && start != dense;
  const std::int64_t size = brief ? 1 : std::clamp<std::int64_t>(std::ssize(start), 1, 4);
  SearchResult result = search(prober, start, {effort.search_probes * size / 4, effort.patience * size / 4});
  Discovery discovery;
  if (!prober.why_not_here().empty()) return {.failure = prober.why_not_here()};
  if (!result.accepted) {
    const bool says_more = !prober.halt().empty() && !prober.has_given_up();
    const std::string cause = says_more ? prober.halt() : first_line(result.error);
    const bool lacks_kernel = missing_kernel({.error = result.error}) ||
                              mentions(cause, {"TORCH_LIBRARY_IMPL", "Cannot access", "not compiled with"});
    discovery.failure = fmt::format("it accepted none of {} guessed calls ({}){}", prober.probes(), cause,
                                    lacks_kernel ? "" : "; a spec can describe its arguments");
    return discovery;
  }
  prober.allow_crashes(effort.crashes);
  tidy(prober, *result.accepted, start);
  discovery.least = improve(prober, std::move(*result.accepted));
  learn_dims(prober, discovery.least);
  widen_weights(prober, discovery.least);
  narrow_to_fit_gradients(prober, discovery.least);
  free_integers(prober, discovery.least);
  if (std::optional<Sketch> classes = with_class_target(prober, discovery.least)) {
    discovery.sketches.push_back(std::exchange(discovery.least, std::move(*classes)));
  }
  add_optional_tensors(prober, discovery);
  return discovery;
}

std::vector<Value> typical_values(const Prober& prober, const Discovery& discovery) {
  return bind_call(prober.info(), prober.call_for(discovery.sketches.front()).value());
}

std::optional<Sketch> repair_around(Prober& prober, const Sketch& sketch, std::size_t argument) {
  const std::int64_t probes = effort_for(prober).repair_probes;
  const auto keeps = [&](const Sketch& other) { return other[argument].value == sketch[argument].value; };
  if (prober.probe(sketch).killed()) return std::nullopt;
  return search(prober, sketch, {probes, probes / 2, keeps}).accepted;
}

}  // namespace opvet
