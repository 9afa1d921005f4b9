#include "op_registry/generator/samples.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "op_registry/departures.h"
#include "op_registry/generator/covering.h"
#include "op_registry/generator/options.h"
#include "op_registry/generator/reshape.h"

namespace opvet {
namespace {

using Sketches = std::vector<Sketch>;

void append(Sketches& sketches, Sketches more) { std::ranges::move(more, std::back_inserter(sketches)); }

class Sampler {
 public:
  Sampler(Prober& prober, const Discovery& discovery)
      : prober_(prober),
        discovery_(discovery),
        effort_(effort_for(prober)),
        ties_(learn_ties(prober, discovery.sketches.front(), effort_.tie_probes)),
        base_(spread(prober, discovery.sketches.front(), ties_)),
        merit_(merit_of(prober.probe(base_))) {}

  /// When there are too many, the options and the shapes both lose their last.
  Sketches sketches() {
    Sketches options = with_options();
    Sketches shapes = with_shapes();
    while (1 + options.size() + shapes.size() > effort_.most_samples) {
      (options.size() > shapes.size() + 1 ? options : shapes).pop_back();
    }
    Sketches all = {base_};
    append(all, std::move(options));
    append(all, std::move(shapes));
    return all;
  }

 private:
  /// An option that the base rejects may work with equal sizes, with fewer tensors, or with other arguments.
  std::optional<Sketch> elsewhere(std::size_t argument, const Value& value) {
    for (const Sketch* context : {&discovery_.sketches.front(), &discovery_.least}) {
      Sketch sketch = with_value(*context, argument, value);
      if (sketch != *context && merit_of(prober_.probe(sketch)) >= merit_) return sketch;
    }
    if (!value.is<bool>() && !value.is<std::string>()) return std::nullopt;
    return repair_around(prober_, with_value(discovery_.sketches.front(), argument, value), argument);
  }

  Sketches with_options() {
    std::vector<List> options(base_.size());
    Sketches apart(discovery_.sketches.begin() + 1, discovery_.sketches.end());
    for (std::size_t i = 0; i < base_.size(); ++i) {
      const bool enumerated = base_[i].is(TypeKind::String) || base_[i].role == Role::Choice;
      std::size_t wanted = enumerated ? effort_.most_samples : effort_.option_values;
      for (Value& value : options_for(prober_, base_, i, Reach::Small)) {
        if (wanted == 0) break;
        if (merit_of(prober_.probe(with_value(base_, i, value))) >= merit_) {
          options[i].push_back(std::move(value));
          --wanted;
        } else if (std::optional<Sketch> sketch = elsewhere(i, value)) {
          apart.push_back(std::move(*sketch));
          --wanted;
        }
      }
    }
    Sketches sketches = cover_options(prober_, base_, options, effort_.option_samples);
    if (std::ranges::none_of(
            sketches, [&](const Sketch& sketch) { return has_tensors_of(sketch, discovery_.least); }) &&
        !has_tensors_of(base_, discovery_.least)) {
      apart.insert(apart.begin(), discovery_.least);
    }
    sketches.insert(sketches.begin() + std::min<std::ptrdiff_t>(std::ssize(sketches), 2), apart.begin(),
                    apart.end());
    return sketches;
  }

  static bool has_tensors_of(const Sketch& a, const Sketch& b) {
    return std::ranges::equal(a, b, [](const Part& x, const Part& y) {
      return !x.is(TypeKind::Tensor) || x.absent() == y.absent();
    });
  }

  std::optional<Sketch> ranked(std::int64_t rank) {
    if (std::ssize(primary_shape(base_)) == rank) return std::nullopt;
    for (const Sketch* context : {&std::as_const(base_), &discovery_.sketches.front(), &discovery_.least}) {
      if (std::optional<Sketch> sketch = at_rank(prober_, *context, ties_, rank)) return sketch;
    }
    return std::nullopt;
  }

  std::optional<Sketch> emptied() {
    int tries = 3;
    for (auto tie = ties_.ties.rbegin(); tie != ties_.ties.rend() && tries > 0; ++tie) {
      if (!tie->has_tensor()) continue;
      Sketch sketch = with_count(base_, *tie, 0);
      const Probe& answer = prober_.probe(sketch);
      if (answer.accepted()) return sketch;
      tries = answer.killed() ? 0 : tries - 1;
    }
    return std::nullopt;
  }

  /// Makes the edit in each argument where the operator accepts it.
  template <class Edit>
  Sketch with_each_tensor(Sketch sketch, Edit edit) {
    for (std::size_t i = 0; i < sketch.size(); ++i) {
      if (!sketch[i].is(TypeKind::Tensor) || sketch[i].absent() || sketch[i].role == Role::Resized) continue;
      Sketch candidate = sketch;
      edit(candidate[i]);
      if (prober_.accepts(candidate)) sketch = std::move(candidate);
    }
    return sketch;
  }

  Sketch with_single_elements() {
    Sketch sketch = base_;
    for (const Tie& tie : ties_.ties) {
      Sketch candidate = with_count(sketch, tie, 1);
      if (prober_.accepts(candidate)) sketch = std::move(candidate);
    }
    return sketch;
  }

  Sketches with_shapes() {
    Sketches sketches;
    const auto add = [&](std::optional<Sketch> sketch) {
      if (sketch && *sketch != base_ && std::ranges::find(sketches, *sketch) == sketches.end()) {
        sketches.push_back(std::move(*sketch));
      }
    };
    const auto transpose = [](Part& part) { part.arrangement = Arrangement::Transposed; };
    const std::int64_t rank = std::ssize(primary_shape(base_));
    const Sketch higher = ranked(rank + 1).value_or(base_);
    add(prober_.info().needs_contiguous() ? higher : with_each_tensor(higher, transpose));
    add(ranked(0));
    add(emptied());
    for (Sketch& sketch : broadcasts_of(prober_, base_, ties_, Reach::Small)) add(std::move(sketch));
    add(ranked(rank - 1));
    for (Sketch& sketch : relistings_of(prober_, base_)) add(std::move(sketch));
    if (prober_.is_brief()) return sketches;
    add(with_each_tensor(
        base_, [](Part& part) { part.fill = part.fill == Filling::Index ? Filling::Zeros : part.fill; }));
    add(with_single_elements());
    add(ranked(rank + 2));
    return sketches;
  }

  Prober& prober_;
  const Discovery& discovery_;
  Effort effort_;
  Ties ties_;
  Sketch base_;
  int merit_;
};

/// A derivative may exist only for some options; such a call goes first.
void put_differentiable_first(Executor& executor, std::vector<Call>& calls) {
  for (auto call = calls.begin(); call != calls.end() && element_count(*call) > 0; ++call) {
    const Probe answer = executor.probe(*call, ProbeDepth::Backward);
    if (answer.differentiable && merit_of(answer) == kFullMerit) std::rotate(calls.begin(), call, call + 1);
    const bool has_inexact_output = std::ranges::any_of(answer.outputs, [](const Value& output) {
      return output.is<TensorValue>() && is_inexact(std::get<TensorValue>(output).dtype);
    });
    if (answer.differentiable || !has_inexact_output) return;
  }
}

}  // namespace

std::vector<Call> samples_of(Prober& prober, const Discovery& discovery, std::uint64_t seed) {
  std::vector<Call> calls;
  if (discovery.sketches.empty()) return calls;
  prober.allow_crashes(effort_for(prober).crashes);
  std::set<std::string> seen;
  const std::vector<Value> typical = typical_values(prober, discovery);
  for (const Sketch& sketch : Sampler(prober, discovery).sketches()) {
    if (!seen.insert(key_of(sketch)).second) continue;
    SeededChooser chooser(mix(seed, calls.size()));
    std::optional<Call> call = fill_in(prober.info(), sketch, chooser, Reach::Small);
    // Where this seed's data is rejected or gives NaN, the data that the sketch was found with will do.
    if (call &&
        merit_of(prober.executor().probe(*call, ProbeDepth::Forward)) < merit_of(prober.probe(sketch))) {
      call = prober.call_for(sketch);
    }
    if (call) calls.push_back(with_unusual_marked(prober.info(), typical, std::move(*call)));
  }
  const auto& arguments = prober.info().arguments;
  if (std::ranges::none_of(arguments, &Parameter::written))
    put_differentiable_first(prober.executor(), calls);
  return calls;
}

}  // namespace opvet
