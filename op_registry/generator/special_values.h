// Values that real data is full of and a random draw never has.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/value.h"

namespace opvet {

enum class Special : std::uint8_t {
  None,
  Zeros,  ///< The first row, and every third element.
  Ties,   ///< Only 1, 2 and their negatives.
  ConstantRows,
  FalseMasks,
  FalseRow,   ///< Masks are false in their first row alone.
  OneIndex,   ///< Every index is the first.
  Spread,     ///< Logits of up to 128, whose exponentials overflow float32.
  MaskedRow,  ///< The first row lies 60,000 below the others, as after adding a mask.
  Positive,   ///< So that the terms of a long sum do not cancel.
  Negative,   ///< So that a block padded with zeros spoils a maximum.
};

/// What may be done to an argument's values without breaking a precondition.
enum class Latitude : std::uint8_t {
  Fixed,
  Indices,   ///< One may stand in another's place.
  Moderate,  ///< Any of ordinary size.
  Any,
};

/// `latitudes` has one for each of the bound `values`. False if nothing changed.
bool make_special(Special special, std::vector<Value>& values, std::span<const Latitude> latitudes);

}  // namespace opvet
