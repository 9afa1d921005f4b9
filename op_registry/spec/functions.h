// The functions of the spec language. Adding one means a row in one of two tables and a row in docs/specs.md.
#pragma once

#include <span>
#include <string_view>

#include "op_registry/spec/expression.h"

namespace opvet {

class Evaluator;

/// A call of a function whose first arguments are evaluated. It evaluates the others as often as it likes.
struct Invocation {
  Evaluator& evaluator;
  List args;
  std::span<const Expression> deferred;
};

struct Function {
  static constexpr std::size_t kMany = 64;

  std::string_view name;
  std::size_t least = 1;  ///< Arguments, counting the one before the dot.
  std::size_t most = 1;
  Value (*apply)(Invocation&) = nullptr;
  std::size_t evaluated = kMany;
};

std::span<const Function> tensor_functions();

/// Throws ExpressionError if the expression calls an unknown function, or one with too few or many arguments.
void check_functions(const Expression& expression);

Value call_function(Evaluator& evaluator, const Expression& call);

}  // namespace opvet
