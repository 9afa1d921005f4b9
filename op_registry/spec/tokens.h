#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opvet {

struct Token {
  enum class Kind : std::uint8_t { Word, Operator, Integer, Real, String, Symbol, End };

  Kind kind = Kind::End;
  std::string_view text;  ///< A string's is without its quotes.
};

/// The tokens of an expression, the last of kind End. They point into `text`. Throws ExpressionError.
std::vector<Token> tokens_of(std::string_view text);

}  // namespace opvet
