// The kinds of values that a guessed tensor can hold.
#pragma once

#include <cstdint>

#include "model/value.h"
#include "op_registry/generator/generator.h"

namespace opvet {

enum class Filling : std::uint8_t {
  Any,
  Positive,
  Unit,  ///< In (0, 1).
  AboveOne,
  Zeros,
  Ones,
  Index,    ///< Below the bound.
  Sorted,   ///< Ascending along the last dimension; indices, if they are integers.
  Offsets,  ///< Ascending from 0 to the total.
  Lengths,  ///< Descending from the bound, and positive.
  Parts,    ///< They add up to the total.
  Simplex,  ///< Each row is positive and adds up to 1.
  Boxes,    ///< Rows of x1, y1, x2, y2, after a batch index if there are five columns.
  Matrix,   ///< Symmetric and positive definite, if it is square.
};

/// The sizes that index-like values must respect.
struct Extent {
  std::int64_t bound = 1;  ///< Every index below it is valid.
  std::int64_t total = 1;  ///< The size that offsets divide.
};

/// Takes as many answers as `draw_elements`.
Elements draw_fill(Chooser& chooser, Reach reach, const TensorValue& tensor, Filling fill, Extent extent);

}  // namespace opvet
