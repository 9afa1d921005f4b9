// libtorch raises one exception type for nearly everything, so causes are told apart by their wording.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "model/text.h"

namespace opvet {

/// Whether the text holds one of the phrases, which are in lower case, in any case.
inline bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return !std::ranges::search(text, phrase, {}, to_lower).empty();
  });
}

/// Whether an error is about dtypes, as opposed to shapes, values or memory.
inline bool blames_a_dtype(std::string_view error) {
  return mentions(error,
                  {"dtype", " type", "_type", "scalartype", "float", "double", "half", "long", "bool"});
}

}  // namespace opvet
