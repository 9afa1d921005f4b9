#include "op_registry/generator/search.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/mutation.h"

namespace opvet {
namespace {

constexpr std::size_t kLeadsPerObstacle = 12;
constexpr int kLongestDrift = 5;
constexpr int kImprovingTries = 40;

/// One wording of an obstacle, and a sketch that gets there.
struct Lead {
  std::string error;
  Sketch sketch;
  Hints hints;
  int effort = 0;
  /// Changes that left the error as it was pile up here: two checks may share one message.
  Sketch drifted;
  int drift = 0;
};

struct Obstacle {
  std::vector<Lead> leads;
  std::size_t parent = 0;
  /// The obstacles that changes to its sketches ran into. The more checks lie behind one, the more there are.
  std::set<std::size_t> neighbours;
  double effort = 0;
  std::int64_t tries = 0;

  double cost() const {
    return (effort + 4) / static_cast<double>((neighbours.size() + 2) * (neighbours.size() + 2));
  }
};

/// Undoes each argument's change from `origin` that `still_holds` can do without.
template <class Holds>
Sketch without_needless_changes(Sketch sketch, const Sketch& origin, Holds still_holds) {
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    if (sketch[i] == origin[i]) continue;
    Sketch undone = sketch;
    undone[i] = origin[i];
    if (still_holds(undone)) sketch = std::move(undone);
  }
  return sketch;
}

int distance(const Sketch& a, const Sketch& b) {
  int differences = 0;
  for (std::size_t i = 0; i < a.size(); ++i) differences += a[i] == b[i] ? 0 : 1;
  return differences;
}

class Search {
 public:
  Search(Prober& prober, const Sketch& start, const SearchLimits& limits)
      : prober_(prober), start_(start), limits_(limits), last_progress_(prober.probes()) {}

  SearchResult run() {
    const std::int64_t end = prober_.probes() + limits_.probes;
    if (prober_.accepts(start_)) return {start_, ""};
    if (prober_.probe(start_).killed()) {
      // A kernel may use an optional tensor without looking whether it is there.
      Sketch full = with_optional_tensors(start_);
      if (keeps(full) && prober_.accepts(full)) return {std::move(full), ""};
    }
    record(start_, 0);
    for (std::int64_t round = 0; round < 4 * limits_.probes && prober_.halt().empty(); ++round) {
      if (prober_.probes() >= end || prober_.probes() - last_progress_ >= limits_.patience) break;
      if (std::optional<Sketch> accepted = step()) {
        const int merit = merit_of(prober_.probe(*accepted));
        return {without_needless_changes(std::move(*accepted), start_,
                                         [&](const Sketch& sketch) {
                                           return keeps(sketch) && merit_of(prober_.probe(sketch)) >= merit;
                                         }),
                ""};
      }
    }
    return {std::nullopt, std::ranges::max_element(obstacles_, {}, &Obstacle::tries)->leads.front().error};
  }

 private:
  bool keeps(const Sketch& sketch) const { return !limits_.keeps || limits_.keeps(sketch); }

  std::optional<Sketch> step() {
    const auto at = static_cast<std::size_t>(std::ranges::min_element(obstacles_, {}, &Obstacle::cost) -
                                             obstacles_.begin());
    obstacles_[at].effort += 1;
    ++obstacles_[at].tries;
    Lead& lead = *std::ranges::min_element(obstacles_[at].leads, {}, &Lead::effort);
    // The first lead is nearest to what the names suggested, and gets the most tries.
    lead.effort += &lead == obstacles_[at].leads.data() ? 1 : 3;

    const bool drifting = lead.drift > 0 && one_in(chooser_, 2);
    Sketch next = drifting ? lead.drifted : lead.sketch;
    int changes = 0;
    do {
      mutate(next, lead.hints, chooser_);
      ++changes;
    } while (changes < 4 && (prober_.has_tried(next) || (lead.effort > 16 && one_in(chooser_, 4))));
    if (!keeps(next) || prober_.has_tried(next)) return std::nullopt;

    const Probe& answer = prober_.probe(next);
    if (merit_of(answer) > 0) return next;
    const bool is_obstacle =
        answer.answer == Probe::Answer::Rejected || answer.answer == Probe::Answer::NotHere;
    if (!is_obstacle || answer.error.empty()) return std::nullopt;
    if (answer.error == lead.error) {
      lead.drift = drifting ? (lead.drift + 1) % kLongestDrift : 1;
      lead.drifted = std::move(next);
      return std::nullopt;
    }
    if (const std::string gist = gist_of(answer.error, next); !known_.contains(gist)) {
      std::optional<Sketch> accepted;
      const auto meets_it_too = [&](const Sketch& sketch) {
        if (!keeps(sketch)) return false;
        if (merit_of(prober_.probe(sketch)) > 0) accepted = sketch;
        return gist_of(prober_.probe(sketch).error, sketch) == gist;
      };
      next = without_needless_changes(std::move(next), lead.sketch, meets_it_too);
      next = without_needless_changes(std::move(next), start_, meets_it_too);
      if (accepted) return accepted;
    }
    record(next, at);
    return std::nullopt;
  }

  /// Files a rejected sketch that was made from one of obstacle `from`.
  void record(const Sketch& sketch, std::size_t from) {
    const std::string& error = prober_.probe(sketch).error;
    const auto [entry, is_new] = known_.emplace(gist_of(error, sketch), obstacles_.size());
    const std::size_t at = entry->second;
    if (is_new) {
      obstacles_.push_back({.parent = from});
      last_progress_ = prober_.probes();
    } else if (at != from) {
      // What is often run into lies early; what leads back to where it came from was a step back.
      obstacles_[at].effort += 1;
      if (at == obstacles_[from].parent) obstacles_[from].effort += 3;
    }
    if (at != from) obstacles_[from].neighbours.insert(at);
    std::vector<Lead>& leads = obstacles_[at].leads;
    const auto same = std::ranges::find(leads, error, &Lead::error);
    if (same != leads.end()) {
      if (at != from && distance(sketch, start_) < distance(same->sketch, start_)) {
        same->drifted = sketch;
        same->drift = 1;
      }
      return;
    }
    if (leads.size() == kLeadsPerObstacle)
      leads.erase(std::ranges::max_element(leads.begin() + 1, leads.end(), {}, &Lead::effort));
    const int effort = leads.empty() ? 0 : leads.front().effort + 2;
    leads.push_back({error, sketch, read_hints(error, sketch), effort});
  }

  Prober& prober_;
  const Sketch& start_;
  const SearchLimits& limits_;
  SeededChooser chooser_{1};
  std::vector<Obstacle> obstacles_;
  std::map<std::string, std::size_t> known_;
  std::int64_t last_progress_;
};

/// Gives the floating tensors of one argument, or of all, this fill, unless they have a special one.
Sketch refilled(Sketch sketch, Filling fill, std::optional<std::size_t> argument) {
  for_each_input(sketch, [&](Part& part, const TensorValue& tensor) {
    const bool chosen = !argument || &part == &sketch[*argument];
    if (chosen && is_inexact(tensor.dtype) && part.fill <= Filling::Positive) part.fill = fill;
  });
  return sketch;
}

}  // namespace

SearchResult search(Prober& prober, const Sketch& start, const SearchLimits& limits) {
  return Search(prober, start, limits).run();
}

Sketch improve(Prober& prober, Sketch sketch) {
  int merit = merit_of(prober.probe(sketch));
  const Sketch origin = sketch;
  const auto consider = [&](Sketch candidate) {
    if (merit == kFullMerit || merit_of(prober.probe(candidate)) <= merit) return;
    merit = merit_of(prober.probe(candidate));
    sketch = std::move(candidate);
  };
  // One draw of the data can be finite by luck.
  if (merit == kFullMerit) {
    SeededChooser chooser(1);
    for (int i = 0; i < 2 && merit == kFullMerit; ++i) {
      const std::optional<Call> call = fill_in(prober.info(), sketch, chooser, Reach::Small);
      if (call)
        merit = std::max(merit_of(prober.executor().probe(*call, ProbeDepth::Forward)), kFullMerit - 1);
    }
  }
  for (const Filling fill : {Filling::Unit, Filling::AboveOne, Filling::Matrix}) {
    consider(refilled(origin, fill, std::nullopt));
    for (std::size_t i = 0; i < origin.size(); ++i) consider(refilled(origin, fill, i));
  }
  SeededChooser chooser(2);
  for (int i = 0; i < kImprovingTries && merit < kFullMerit; ++i) {
    Sketch candidate = sketch;
    mutate(candidate, {}, chooser);
    const auto same_tensors = [](const Part& a, const Part& b) {
      return !a.is(TypeKind::Tensor) || a.value == b.value;
    };
    if (merit < kFullMerit - 1 || std::ranges::equal(candidate, sketch, same_tensors))
      consider(std::move(candidate));
  }
  return sketch;
}

}  // namespace opvet
