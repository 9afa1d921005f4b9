#include "op_registry/spec/declared.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "model/error.h"
#include "op_registry/spec/evaluator.h"
#include "op_registry/spec/possible_dtypes.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;

/// The `dtype[sizes]` forms that a definition can take.
void collect_tensors(const Expression& expression, std::vector<const Expression*>& found) {
  const std::span<const Expression> operands = expression.operands;
  if (expression.kind == Kind::Index && operands[0].kind != Kind::Operator) found.push_back(&expression);
  if (expression.kind == Kind::Function && !operands.empty()) collect_tensors(operands[0], found);
  if (expression.kind == Kind::Choice || expression.kind == Kind::Conditional) {
    for (const Expression& branch : operands.subspan(expression.kind == Kind::Choice ? 0 : 1)) {
      collect_tensors(branch, found);
    }
  }
}

bool is_splice(const Expression& item) { return item.kind == Kind::Splice; }

bool fits(const Expression* tensor, std::size_t rank) {
  const std::size_t items = tensor->operands.size() - 1;
  return std::ranges::any_of(tensor->operands, is_splice) ? rank + 1 >= items : rank == items;
}

/// Gives the names in `dtype[N, *rest]` the sizes of `actual`. False if its rank is none that was described.
bool assume_sizes(Evaluator& evaluator, const Expression& description, const Shape& actual) {
  std::vector<const Expression*> tensors;
  collect_tensors(description, tensors);
  if (tensors.empty()) return true;
  std::erase_if(tensors, [&](const Expression* tensor) { return !fits(tensor, actual.size()); });
  if (tensors.size() != 1) return !tensors.empty();
  const auto items = std::span(tensors[0]->operands).subspan(1);
  if (std::ranges::count_if(items, is_splice) > 1) return true;
  auto size = actual.begin();
  for (const Expression& item : items) {
    const auto end = size + (is_splice(item) ? std::ssize(actual) - std::ssize(items) + 1 : 1);
    if (item.kind == Kind::Name) evaluator.assume(item.text, *size);
    if (is_splice(item) && item.operands[0].kind == Kind::Name) {
      evaluator.assume(item.operands[0].text, list_of(Shape(size, end)));
    }
    size = end;
  }
  return true;
}

/// Reads the claims off the way in which a tensor is made: `.symmetric()`, `.below(N)`, `bool[N]`.
void infer_claims(const Expression& expression, ArgumentClaims& claims) {
  const auto& operands = expression.operands;
  if (expression.kind == Kind::Choice && operands.size() == 2) {
    for (std::size_t i = 0; i < 2; ++i) {
      if (operands[i].kind == Kind::Literal) infer_claims(operands[1 - i], claims);
    }
  }
  if (expression.kind == Kind::Index && operands[0].kind == Kind::Name) {
    const auto dtype = parse_dtype(operands[0].text);
    if (dtype == Dtype::Bool || dtype == Dtype::Int64 || dtype == Dtype::Int32) claims.keeps_dtype = true;
  }
  if (expression.kind != Kind::Function || operands.empty() || expression.text == "like") return;
  infer_claims(operands[0], claims);
  if (expression.text == "contiguous") claims.contiguous = true;
  if (expression.text == "between" || expression.text == "values" || expression.text == "columns")
    claims.bounded = true;
  if (expression.text == "below") claims.keeps_dtype = true;
  if (expression.text == "symmetric") claims.structure = Structure::Symmetric;
  if (expression.text == "positive_definite") claims.structure = Structure::PositiveDefinite;
  if (expression.text == "lower") claims.structure = Structure::Lower;
  if (expression.text == "upper") claims.structure = Structure::Upper;
}

void add_argument_claims(Claims& claims, const OperatorSpec& spec, const OperatorInfo& info) {
  for (const Parameter& argument : info.arguments) {
    if (!argument.type.may_hold_tensors()) continue;
    const auto names_it = [&](const Mention& mention) { return mention.name == argument.name; };
    ArgumentClaims claimed = claims.argument(argument.name);
    const Definition* definition = spec.describes_calls ? spec.find(argument.name) : nullptr;
    if (definition != nullptr) {
      infer_claims(definition->expression, claimed);
      // A built-in spec says what is worth drawing, which may be less than the operator must take.
      claimed.contiguous = claimed.contiguous && !spec.built_in;
      claimed.bounded = claimed.bounded && !spec.built_in;
      if (!spec.built_in) {
        claimed.dtypes = possible_dtypes(spec, definition->expression);
        claimed.dtype_source = dtype_source(spec, info, argument.name);
      }
    }
    if (std::ranges::any_of(spec.not_differentiable, names_it)) claimed.differentiable = false;
    if (std::ranges::any_of(spec.keeps_dtype, names_it)) claimed.keeps_dtype = true;
    for (const auto& [mention, structure] : spec.structures) {
      if (names_it(mention)) claimed.structure = structure;
    }
    claims.arguments[argument.name] = claimed;
  }
}

void add_output_claims(OutputClaims& claims, const OutputSpec& output,
                       const std::shared_ptr<const OperatorSpec>& spec, const OperatorInfo& info) {
  if (output.dtype) claims.dtype = output.dtype;
  if (output.defined) claims.defined = *output.defined;
  if (!output.shape) return;
  claims.shape = [spec, declaration = &*output.shape,
                  info](const std::vector<Value>& values) -> std::optional<Shape> {
    try {
      return declared_shape(*spec, *declaration, info, values);
    } catch (const InputError&) {
      // Loading showed that it suits the calls that the spec describes, so this one is of another form.
      return std::nullopt;
    }
  };
}

}  // namespace

DtypeRule parse_dtype_rule(std::string_view text) {
  const std::vector<std::string> kinds = {"same_as",          "promote", "promote_to_float",
                                          "promote_to_int64", "to_real", "to_complex"};
  const Expression whole = parse_expression(text);
  const bool overridden =
      whole.kind == Kind::Binary && whole.text == "or" && whole.operands[0].kind == Kind::Name;
  const Expression& term = overridden ? whole.operands[1] : whole;
  DtypeRule rule;
  if (overridden) rule.overridden_by = whole.operands[0].text;
  if (const auto fixed = parse_dtype(term.text); fixed && term.kind == Kind::Name) {
    rule.kind = DtypeRule::Kind::Fixed;
    rule.fixed = *fixed;
    return rule;
  }
  const bool callable = term.kind == Kind::Function || term.kind == Kind::Name;
  const auto kind = std::ranges::find(kinds, term.text == "dtype" ? "same_as" : term.text);
  if (!callable || kind == kinds.end()) {
    throw ExpressionError(
        fmt::format("'{}' is no dtype rule: give a dtype, or one of {}", text, fmt::join(kinds, ", ")));
  }
  rule.kind = static_cast<DtypeRule::Kind>(kind - kinds.begin());
  for (const Expression& operand : term.operands) {
    if (operand.kind != Kind::Name)
      throw ExpressionError(fmt::format("{} takes the names of arguments", *kind));
    rule.arguments.push_back(operand.text);
  }
  if (rule.kind == DtypeRule::Kind::SameAs && rule.arguments.size() != 1) {
    throw ExpressionError("same_as takes the name of one argument");
  }
  return rule;
}

std::optional<Shape> declared_shape(const OperatorSpec& spec, const Definition& declaration,
                                    const OperatorInfo& info, const std::vector<Value>& values) {
  Evaluator evaluator(spec, info, nullptr);
  const std::size_t count = std::min(values.size(), info.arguments.size());
  for (std::size_t i = 0; i < count; ++i) evaluator.assume(info.arguments[i].name, values[i]);
  for (std::size_t i = 0; i < count; ++i) {
    const Definition* description = spec.find(info.arguments[i].name);
    const auto* tensor = values[i].get_if<TensorValue>();
    if (description == nullptr || tensor == nullptr) continue;
    if (!assume_sizes(evaluator, description->expression, tensor->shape)) return std::nullopt;
  }
  try {
    const Value shape = evaluator.evaluate(declaration);
    if (shape.is<None>()) return std::nullopt;
    return as_integers(shape);
  } catch (const DeadEnd&) {
    return std::nullopt;
  } catch (const ExpressionError& error) {
    throw InputError(declaration.where, fmt::format("a shape is a list of integers: {}", error.what()));
  }
}

void add_claims(Claims& claims, const std::shared_ptr<const OperatorSpec>& spec, const OperatorInfo& info) {
  // Reports point at the entry that describes the calls, if there is one.
  if (spec->describes_calls || (claims.where.file.empty() && !spec->brief)) claims.where = spec->where;
  if (spec->waiver) {
    claims.waivers.push_back(*spec->waiver);
    return;
  }
  if (spec->tolerance) claims.tolerance = spec->tolerance;
  if (spec->random) claims.random = *spec->random;
  if (spec->brief) claims.brief = *spec->brief;
  if (spec->reference) {
    claims.reference = spec->reference->name;
    claims.reference_where = spec->reference->where;
  }
  add_argument_claims(claims, *spec, info);
  for (const Mention& argument : spec->mutates_args) claims.written.push_back(argument.name);
  const std::size_t count =
      info.is_python() ? spec->outputs.size() : std::min(spec->outputs.size(), info.returns.size());
  claims.outputs.resize(std::max(count, claims.outputs.size()));
  for (std::size_t i = 0; i < count; ++i) add_output_claims(claims.outputs[i], spec->outputs[i], spec, info);
}

}  // namespace opvet
