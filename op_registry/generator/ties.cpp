#include "op_registry/generator/ties.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

namespace opvet {
namespace {

constexpr std::int64_t kLargestSpreadTensor = 72;

template <class S>
auto& value_at(S& sketch, Site site) {
  auto& value = sketch[site.argument].value;
  return site.element < 0 ? value : std::get<List>(value)[site.element];
}

template <class S>
auto& size_at(S& sketch, const Site& site) {
  auto& value = value_at(sketch, site);
  return site.axis < 0 ? std::get<std::int64_t>(value) : std::get<TensorValue>(value).shape[site.axis];
}

/// A size of 1 is left out: it was asked for, or it is broadcast.
std::vector<Site> sites_of(const Sketch& sketch) {
  std::vector<Site> sites;
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    const Part& part = sketch[i];
    const List* list = part.value.get_if<List>();
    const bool sizes = part.is(TypeKind::Int) && (part.role == Role::Size || part.role == Role::Unknown);
    for (int element = list == nullptr ? -1 : 0; element < (list == nullptr ? 0 : std::ssize(*list));
         ++element) {
      const Value& value = value_at(sketch, {i, element});
      if (sizes && value.is<std::int64_t>() && std::get<std::int64_t>(value) > 1)
        sites.push_back({i, element});
      const auto* tensor = value.get_if<TensorValue>();
      for (int axis = 0; tensor != nullptr && axis < std::ssize(tensor->shape); ++axis) {
        if (tensor->shape[axis] > 1) sites.push_back({i, element, axis});
      }
    }
  }
  return sites;
}

class Learner {
 public:
  Learner(Prober& prober, const Sketch& sketch, std::int64_t probes)
      : prober_(prober),
        sketch_(sketch),
        end_(prober.probes() + probes),
        sites_(sites_of(sketch)),
        group_of_(sites_.size()) {
    std::iota(group_of_.begin(), group_of_.end(), 0);
  }

  Ties run() {
    bind_ignored_sizes();
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      if (group_of_[i] == i && (sites_[i].axis >= 0 || !is_ignored(i))) open_.push_back(i);
    }
    for (const bool doubling : {false, true}) {
      doubling_ = doubling;
      try_subsets(1);
      try_alike([&](std::size_t i) { return from_end(sites_[i]); });
      try_alike([&](std::size_t i) { return std::int64_t{sites_[i].axis}; });
      try_subsets(2);
      try_alike([&](std::size_t i) { return size_at(sketch_, sites_[i]); });
      try_alike([](std::size_t) { return std::int64_t{0}; });
      if (open_.size() <= 8) try_subsets(3);
    }
    join_leftovers();
    std::ranges::stable_sort(result_.ties, {}, [&](const Tie& tie) { return from_end(tie.sites.front()); });
    return std::move(result_);
  }

 private:
  const TensorValue* tensor_of(const Site& site) const {
    return value_at(sketch_, site).get_if<TensorValue>();
  }

  std::int64_t from_end(const Site& site) const {
    return site.axis < 0 ? kMaxDrawnRank + 2 : std::ssize(tensor_of(site)->shape) - site.axis;
  }

  const Probe& grown(std::size_t i) {
    Sketch sketch = sketch_;
    ++size_at(sketch, sites_[i]);
    return prober_.probe(sketch);
  }

  /// Growing it is accepted, and changes no output's shape.
  bool is_ignored(std::size_t i) {
    return grown(i).accepted() && grown(i).outputs == prober_.probe(sketch_).outputs;
  }

  void merge(std::size_t a, std::size_t b) {
    const auto [kept, dropped] = std::minmax({group_of_[a], group_of_[b]});
    std::ranges::replace(group_of_, dropped, kept);
    result_.trusting = true;
  }

  /// The other tensors grow first, which is safe even if nothing is checked.
  void bind_ignored_sizes() {
    const TensorValue* primary = primary_of(sketch_);
    std::map<int, std::size_t> leaders;
    std::map<const TensorValue*, std::vector<std::size_t>> followers;
    std::vector<const TensorValue*> order;
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      const TensorValue* tensor = tensor_of(sites_[i]);
      if (tensor == nullptr) continue;
      if (tensor == primary) leaders[sites_[i].axis] = i;
      if (tensor != primary && followers[tensor].empty()) order.push_back(tensor);
      if (tensor != primary) followers[tensor].push_back(i);
    }
    for (const TensorValue* tensor : order) {
      const std::vector<std::size_t>& own = followers[tensor];
      if (leaders.empty()) break;
      const bool listed_with_primary = sites_[own[0]].argument == sites_[leaders.begin()->second].argument;
      if (listed_with_primary && (prober_.info().is_composite() || prober_.info().is_aten())) continue;
      if (tensor->shape == primary->shape) {
        for (const std::size_t i : own) {
          const std::size_t leader = leaders[sites_[i].axis];
          if (is_ignored(i) || (grown(i).accepted() && is_ignored(leader))) merge(i, leader);
        }
      } else if (std::ranges::all_of(own, [&](std::size_t i) { return is_ignored(i); })) {
        for (const std::size_t i : own) merge_equal_sizes(i);
      }
    }
  }

  void merge_equal_sizes(std::size_t i) {
    result_.trusting = true;
    for (std::size_t j = 0; j < sites_.size(); ++j) {
      if (sites_[j].axis >= 0 && size_at(sketch_, sites_[j]) == size_at(sketch_, sites_[i])) merge(i, j);
    }
  }

  /// These groups' sizes as multiples of their greatest common divisor.
  Tie tie_of(const std::vector<std::size_t>& groups) const {
    Tie tie{.count = 0};
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      if (std::ranges::find(groups, group_of_[i]) == groups.end()) continue;
      tie.sites.push_back(sites_[i]);
      tie.count = std::gcd(tie.count, size_at(sketch_, sites_[i]));
    }
    for (Site& site : tie.sites) site.factor = size_at(sketch_, site) / tie.count;
    return tie;
  }

  bool accepts(const Tie& tie, std::int64_t count) {
    return prober_.probes() < end_ && merit_of(prober_.probe(with_count(sketch_, tie, count))) > 0;
  }

  bool settle(const std::vector<std::size_t>& groups) {
    if (prober_.probes() >= end_) return false;
    Tie tie = tie_of(groups);
    if (!accepts(tie, doubling_ ? 2 * tie.count : tie.count + 1)) return false;
    // It must be a multiple of something: of the smallest step that is accepted.
    std::int64_t step = doubling_ ? 2 : 1;
    while (step > 1 && step < tie.count && (tie.count % step != 0 || !accepts(tie, tie.count + step))) ++step;
    step = std::min(step, tie.count);
    for (Site& site : tie.sites) site.factor *= step;
    tie.count /= step;
    result_.ties.push_back(std::move(tie));
    std::erase_if(open_, [&](std::size_t group) { return std::ranges::find(groups, group) != groups.end(); });
    return true;
  }

  void try_subsets(std::size_t size, std::vector<std::size_t> chosen = {}) {
    const auto is_open = [&](std::size_t group) { return std::ranges::binary_search(open_, group); };
    for (const std::size_t group : std::vector(open_)) {
      if (!chosen.empty() && (group <= chosen.back() || !is_open(chosen.back()))) continue;
      if (!is_open(group)) continue;
      chosen.push_back(group);
      if (chosen.size() < size) {
        try_subsets(size, chosen);
      } else {
        settle(chosen);
      }
      chosen.pop_back();
    }
  }

  template <class Key>
  void try_alike(Key key) {
    std::map<std::int64_t, std::vector<std::size_t>> alike;
    for (const std::size_t group : open_) alike[key(group)].push_back(group);
    for (const auto& entry : alike) settle(entry.second);
  }

  /// A size that may not exceed another, which is free, can grow along with that one.
  void join_leftovers() {
    for (const std::size_t group : open_) {
      const Tie leftover = tie_of({group});
      for (Tie& tie : result_.ties) {
        if (!leftover.has_tensor() || leftover.count != tie.count) continue;
        Tie joined = tie;
        joined.sites.insert(joined.sites.end(), leftover.sites.begin(), leftover.sites.end());
        if (!accepts(joined, joined.count + 1)) continue;
        tie = std::move(joined);
        break;
      }
    }
  }

  Prober& prober_;
  const Sketch& sketch_;
  std::int64_t end_;
  std::vector<Site> sites_;
  std::vector<std::size_t> group_of_;  ///< For each site, the first of those that it may not be parted from.
  std::vector<std::size_t> open_;      ///< The groups that are in no tie yet, ascending.
  bool doubling_ = false;
  Ties result_;
};

}  // namespace

bool Tie::has_tensor() const {
  return std::ranges::any_of(sites, [](const Site& site) { return site.axis >= 0; });
}

bool Ties::holds(std::size_t argument) const {
  return std::ranges::any_of(ties, [&](const Tie& tie) {
    return std::ranges::find(tie.sites, argument, &Site::argument) != tie.sites.end();
  });
}

Ties learn_ties(Prober& prober, const Sketch& sketch, std::int64_t probes) {
  return Learner(prober, sketch, probes).run();
}

Sketch with_count(Sketch sketch, const Tie& tie, std::int64_t count) {
  for (const Site& site : tie.sites) {
    if (!sketch[site.argument].absent()) size_at(sketch, site) = site.factor * count;
  }
  return sketch;
}

Sketch spread(Prober& prober, Sketch sketch, const Ties& ties) {
  const int merit = merit_of(prober.probe(sketch));
  constexpr std::array<std::int64_t, 5> kSteps = {1, 0, 2, 1, 3};
  for (std::size_t i = 0; i < ties.ties.size(); ++i) {
    const Tie& tie = ties.ties[i];
    Sketch candidate = with_count(sketch, tie, tie.count + kSteps.at(i % kSteps.size()));
    const bool small = std::ranges::all_of(tie.sites, [&](const Site& site) {
      const auto* tensor = value_at(candidate, site).get_if<TensorValue>();
      return tensor == nullptr || element_count(tensor->shape) <= kLargestSpreadTensor;
    });
    if (small && merit_of(prober.probe(candidate)) >= merit) sketch = std::move(candidate);
  }
  return sketch;
}

}  // namespace opvet
