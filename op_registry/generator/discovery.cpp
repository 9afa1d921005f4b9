#include "op_registry/generator/discovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/text.h"
#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/options.h"
#include "op_registry/generator/search.h"

namespace opvet {
namespace {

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
    if (any_among(words, "dim dimension axis") && any_among(words, "range") && !any_among(words, "size length")) part.role = Role::Dim;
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
    if (output_elements(prober.probe(candidate)) > output_elements(prober.probe(sketch))) sketch = std::move(candidate);
  }
}

/// Integers are taken for indices until it is plain that they are just numbers.
void free_integers(Prober& prober, Sketch& sketch) {
  const TensorValue* primary = primary_of(sketch);
  if (primary == nullptr || is_inexact(primary->dtype)) return;
  const OperatorInfo& info = prober.info();
  const Probe& answer = prober.probe(sketch);
  const auto* output = answer.outputs.empty() ? nullptr : answer.outputs.front().get_if<TensorValue>();
  const bool elementwise = !is_builtin(info) && output != nullptr && output->shape == primary->shape;
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    const bool named_as_data = elementwise && any_among(words_of(sketch[i].parameter->name), "self input other x y a b");
    if (sketch[i].fill != Fill::Index || (!info.has_tag("pointwise") && !named_as_data)) continue;
    Sketch candidate = sketch;
    candidate[i].fill = Fill::Any;
    if (prober.accepts(candidate)) sketch = std::move(candidate);
  }
}

bool is_absent_tensor(const Part& part) { return part.is(TypeKind::Tensor) && part.absent(); }

std::optional<Sketch> with_tensor(Prober& prober, Sketch sketch, std::size_t argument) {
  guess_argument(sketch, argument);
  const std::int64_t probes = effort_for(prober.info()).repair_probes;
  std::optional<Sketch> found = search(prober, sketch, {2 * probes, probes}).accepted;
  if (found) found = improve(prober, std::move(*found));
  return found;
}

void add_optional_tensors(Prober& prober, Discovery& discovery) {
  Sketch full = discovery.least;
  const int merit = merit_of(prober.probe(full));
  for (std::size_t i = 0; i < full.size(); ++i) {
    if (is_absent_tensor(full[i])) guess_argument(full, i);
  }
  if (merit_of(prober.probe(full)) < merit) full = discovery.least;
  for (std::size_t i = 0; i < full.size(); ++i) {
    if (!is_absent_tensor(full[i])) continue;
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

Effort effort_for(const OperatorInfo& info) {
  if (is_builtin(info)) return {1500, 300, 20, 100, 3, 2, 4, 10};
  return {30000, 6000, 400, 600, 12, 4, 10, 24};
}

Discovery discover(Prober& prober) {
  const Effort effort = effort_for(prober.info());
  const Sketch start = first_guess(prober.info());
  const auto size = std::clamp<std::int64_t>(std::ssize(start), 1, 4);
  prober.allow_crashes(effort.crashes);
  SearchResult result = search(prober, start, {effort.search_probes * size / 4, effort.patience * size / 4});
  Discovery discovery;
  if (!result.accepted) {
    const std::string cause = prober.halt().empty() ? first_line(result.error) : prober.halt();
    discovery.failure = fmt::format("it accepted none of {} guessed calls ({}); a spec can describe its arguments",
                                    prober.probes(), cause);
    return discovery;
  }
  prober.allow_crashes(effort.crashes);
  discovery.least = improve(prober, std::move(*result.accepted));
  learn_dims(prober, discovery.least);
  widen_weights(prober, discovery.least);
  free_integers(prober, discovery.least);
  add_optional_tensors(prober, discovery);
  return discovery;
}

std::optional<Sketch> repair_around(Prober& prober, const Sketch& sketch, std::size_t argument) {
  const std::int64_t probes = effort_for(prober.info()).repair_probes;
  const auto keeps = [&](const Sketch& other) { return other[argument].value == sketch[argument].value; };
  if (prober.probe(sketch).answer == Probe::Answer::Died) return std::nullopt;
  return search(prober, sketch, {probes, probes / 2, keeps}).accepted;
}

}  // namespace opvet
