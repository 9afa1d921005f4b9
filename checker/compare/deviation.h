// One tensor beside what it should be, element by element. This is a part of `accuracy`.
#pragma once

#include <string>

#include "checker/variants/values.h"
#include "model/finding.h"

namespace opvet {

struct Deviation {
  Shape shape;
  Numbers actual;
  Numbers exact;
  Numbers errors;  ///< Zero where an element is not judged, and infinite where only one of the two is finite.
  Numbers bounds;

  /// The elements beyond their bounds. There are none if, rank by rank, the largest bounds of the whole
  /// tensor cover their errors: a few trial moves find only some of the elements that lie at a jump or a tie.
  std::vector<std::size_t> offenders() const;

  /// Not every one is NaN.
  bool has_exact_numbers() const;

  /// The bounds say nothing, since zeros would keep them too.
  bool would_pass_zeros() const;

  /// Of the exact numbers.
  double typical_size() const;
  /// The errors are a good part of that, over several elements.
  bool is_ruined() const;

  /// In each matrix, every column is right or else negated as a whole; or the same holds for the rows.
  bool has_only_negated_vectors() const;

  /// The one furthest beyond its bound.
  std::size_t worst_of(const std::vector<std::size_t>& elements) const;

  /// `is off in 6 of 260 elements, all from column 128 on: at [1, 129] it is 0, not 1.5 ± 1e-05`
  std::string describe(const std::vector<std::size_t>& elements) const;
  ErrorMap map_of(const std::vector<std::size_t>& elements) const;
};

}  // namespace opvet
