// The syntax of the expressions in a spec: Python's, cut down, plus `low..high` and `a | b` for drawing.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/value.h"

namespace opvet {

/// A mistake in an expression. Whoever knows where it was written turns it into an InputError.
class ExpressionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Expression {
  enum class Kind : std::uint8_t {
    Literal,        ///< `value`
    Name,           ///< `text`
    Sequence,       ///< `[items]`
    Comprehension,  ///< `[item for text in list]`
    Splice,         ///< `*list`, among items
    Index,          ///< `base[items]`: a tensor if the base is a dtype
    Slice,          ///< `list[start:stop]`; an absent bound is None
    Function,       ///< `text(operands)`, which `first.text(others)` also spells
    Operator,       ///< `namespace::text(operands)`
    Keyword,        ///< `text=operand`, in an operator's call
    Ellipsis,       ///< `...`, in an operator's call
    Binary,         ///< `left text right`
    Not,
    Range,
    Choice,
    Conditional,  ///< The condition, then the two branches.
  };

  Kind kind = Kind::Literal;
  std::string text;
  Value value;
  std::vector<Expression> operands;
  int height = 1;
};

inline constexpr int kMaxExpressionHeight = 48;

/// Throws ExpressionError, also if the text nests more deeply than the limit.
Expression parse_expression(std::string_view text);

}  // namespace opvet
