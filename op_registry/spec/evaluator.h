// Evaluates one entry of a spec for one call. A name is evaluated when it is first needed and then keeps its
// value: that is how arguments share sizes and dtypes, and why the order of definitions doesn't matter.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "op_registry/spec/arithmetic.h"
#include "op_registry/spec/dice.h"
#include "op_registry/spec/spec_file.h"

namespace opvet {

/// Time and depth are bounded whatever the spec says. A mistake throws InputError as `file:line: cause`, and
/// an unlucky draw throws DeadEnd; the evaluator is then of no further use.
class Evaluator {
 public:
  using OperatorRunner = std::function<Value(Evaluator&, const Expression& call)>;

  /// Keeps the references. Without `dice` every draw is a dead end, and without `run` every operator call.
  Evaluator(const OperatorSpec& spec, const OperatorInfo& info, Dice* dice, OperatorRunner run = {});

  /// Fixes a name's value, unless it has one.
  void assume(const std::string& name, Value value);
  /// Whether the spec defines the name, or the operator has such an argument.
  bool defines(const std::string& name) const;

  Value named(const std::string& name);
  /// Its tensors have data, if there are dice.
  Value evaluate(const Definition& definition);

  // For the functions of the language:
  Value evaluate(const Expression& expression);
  Dice& dice();
  /// Evaluates with `name` standing for `value`, in this expression only.
  Value evaluate_with(const std::string& name, Value value, const Expression& expression);
  /// Runs `work` with dice of its own that cost the chooser one answer, however many elements it draws.
  void with_element_dice(const std::function<void()>& work);

 private:
  Value resolve(const std::string& name);
  Value unspecified(const Parameter& argument);
  Value dispatch(const Expression& expression);
  List items(const Expression& expression, std::size_t first);
  Value index(const Expression& expression);
  Value slice(const Expression& expression);
  Value binary(const Expression& expression);
  Value comprehension(const Expression& expression);

  const OperatorSpec& spec_;
  const OperatorInfo& info_;
  Dice* call_dice_;
  Dice* dice_;
  OperatorRunner run_;
  std::map<std::string, std::optional<Value>> values_;  ///< Empty while it is being evaluated.
  std::vector<std::pair<std::string, Value>> locals_;
  int depth_ = 0;
  std::int64_t work_ = 0;
  bool placed_ = false;  ///< The dead end in flight already says where it arose.
};

/// Whether every spec may use the name: a dtype, a group of dtypes, a layout, a free size such as `N`...
bool is_predefined(const std::string& name);

}  // namespace opvet
