// What an argument's name suggests. A role only orders the guesses: the operator has the last word.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "op_registry/operator_info.h"
#include "op_registry/word_list.h"

namespace opvet {

enum class Role : std::uint8_t {
  Unknown,
  // Numbers
  Dim,
  Size,     ///< Often equal to a tensor's size.
  Count,    ///< Positive, and 1 does nothing: strides, groups.
  Padding,  ///< Not negative, and 0 does nothing.
  Shift,    ///< A position or a distance, of either sign.
  Choice,   ///< An enumeration.
  Low,
  High,
  Epsilon,
  Dropout,
  Fixed,  ///< Asks for hardware or waives a precondition, so it stays at its default.
  // Tensors
  Index,
  Offsets,
  Lengths,
  Mask,
  Channel,  ///< One value for each channel.
  Scale,    ///< The same, and positive.
  Boxes,
  Resized,  ///< An `out` that the operator sizes itself.
};

Role role_of(const OperatorInfo& info, const Parameter& parameter);

/// Lower-case runs of letters: `qGroupSize2` is q, group, size.
std::vector<std::string> words_of(std::string_view name);

/// Whether one of the words is `among` the list.
bool any_among(const std::vector<std::string>& words, std::string_view list);

/// `_0`, `_1`: the schema was inferred from a C++ signature.
bool is_anonymous(const Parameter& parameter);

}  // namespace opvet
