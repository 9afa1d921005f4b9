// Giving a large call smaller sizes. Sizes that are equal stay equal, since they may be tied. Plain data: no
// libtorch.
#pragma once

#include <map>
#include <set>

#include "op_registry/operator_info.h"

namespace opvet {

/// What each size becomes. One that is not listed stays.
using Resizing = std::map<std::int64_t, std::int64_t>;

/// The sizes of one call, and the ways to make them smaller.
class Sizes {
 public:
  /// `values` are bound, and `results` are the shapes of what the call returns.
  Sizes(const OperatorInfo& info, std::vector<Value> values, std::vector<Shape> results);

  /// Those that may change, as far as the call alone can tell.
  const std::set<std::int64_t>& free() const { return free_; }

  /// The elements of all arguments and results.
  std::int64_t elements(const Resizing& resizing = {}) const;

  /// Halves these sizes until the call is small: first the batch and the rows, and only then a last
  /// dimension, on which a kernel's path most often depends. Sizes that differ still do.
  Resizing rows_first(const std::set<std::int64_t>& sizes) const;

  /// Divides all the larger sizes by one number, so that one that is twice another still is.
  Resizing in_proportion() const;

  /// The smallest sizes, but for one. That stays as it is, or as long as fits in a call that is not huge.
  Resizing with_long(Resizing smallest, std::int64_t size) const;

  /// The smallest sizes with the other last dimensions narrowed, to make room for this size at its full
  /// length.
  Resizing narrowed_for(Resizing smallest, std::int64_t size) const;

  /// Each tensor keeps its first elements and the order of its dimensions in memory, and gets memory of its
  /// own. Indices, and integer arguments that repeat a size, shrink with the sizes.
  std::vector<Value> apply(const Resizing& resizing) const;

 private:
  void halve(Resizing& resizing, bool last, std::int64_t least, std::int64_t goal) const;
  Resizing with_room_for_indices(Resizing resizing) const;

  std::vector<Value> values_;
  std::vector<Shape> shapes_;
  std::set<std::int64_t> all_;
  std::set<std::int64_t> free_;
  std::set<std::int64_t> last_;  ///< Of some tensor's last dimension.
  /// For each tensor: the dimensions over which it holds distinct indices, if any, and the largest of those.
  std::vector<std::pair<Shape, std::int64_t>> distinct_;
};

}  // namespace opvet
