#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "op_registry/draw.h"

namespace opvet {

/// The draws that make one call from a spec.
class Dice {
 public:
  /// Where a choice was made, and which way it went.
  using Turn = std::pair<const void*, std::int64_t>;

  /// With `edges`, small sizes and ranks are often the least allowed.
  Dice(Chooser& chooser, Reach reach, bool edges = false) : chooser_(chooser), reach_(reach), edges_(edges) {}

  /// For the elements of one tensor, whose floats are spread over their whole range.
  static Dice for_elements(Chooser& chooser);

  /// The first sizes will be these, as far as their bounds allow, and tensors may be as large as a far
  /// call's.
  void choose_sizes(Shape sizes) { chosen_ = std::move(sizes); }
  /// Those drawn so far.
  const Shape& sizes() const { return sizes_; }
  bool is_far() const { return !chosen_.empty(); }

  Chooser& chooser() { return chooser_; }
  Reach reach() const { return reach_; }
  bool edges() const { return edges_; }
  const std::set<Turn>& turns() const { return turns_; }

  /// In [0, count).
  std::size_t turn(const void* site, std::size_t count);
  /// An integer if both bounds are, or else a float.
  Value between(const void* site, const Value& low, const Value& high);
  /// Once the sizes drawn multiply up to a large tensor, further ones stay near `low`.
  std::int64_t size(std::int64_t low, std::int64_t high);
  std::int64_t rank(std::int64_t low, std::int64_t high);

  /// Gives the tensor values if it has none.
  void fill(TensorValue& tensor, const ValueRange& range = {});

 private:
  Chooser& chooser_;
  Reach reach_;
  bool edges_;
  bool spread_ = false;
  std::int64_t room_ = kMaxDrawnElements;
  std::set<Turn> turns_;
  Shape chosen_;
  Shape sizes_;
};

}  // namespace opvet
