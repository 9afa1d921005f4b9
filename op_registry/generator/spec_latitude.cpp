#include "op_registry/generator/spec_latitude.h"

#include <algorithm>
#include <ranges>

namespace opvet {
namespace {

using Kind = Expression::Kind;

/// Then one argument may follow from the values of another.
bool reads_values(const Expression& expression) {
  return expression.kind == Kind::Operator ||
         (expression.kind == Kind::Function && expression.text == "tolist") ||
         std::ranges::any_of(expression.operands, reads_values);
}

Latitude latitude_of(const Expression& expression) {
  const auto& operands = expression.operands;
  if (expression.kind == Kind::Literal || (expression.kind == Kind::Name && expression.text == "None"))
    return Latitude::Any;
  if (expression.kind == Kind::Index) return Latitude::Any;
  if (expression.kind == Kind::Choice || expression.kind == Kind::Conditional) {
    return std::ranges::min(operands | std::views::drop(expression.kind == Kind::Choice ? 0 : 1) |
                            std::views::transform(latitude_of));
  }
  if (expression.kind != Kind::Function || operands.empty()) return Latitude::Fixed;
  if (expression.text == "like") return Latitude::Any;
  if (expression.text == "below") return Latitude::Indices;
  if (expression.text == "ordinary") return std::min(Latitude::Moderate, latitude_of(operands[0]));
  return expression.text == "contiguous" ? latitude_of(operands[0]) : Latitude::Fixed;
}

}  // namespace

std::vector<Latitude> latitudes_of(const OperatorSpec& spec, const OperatorInfo& info) {
  std::vector<Latitude> latitudes(info.arguments.size(), Latitude::Fixed);
  const auto does_read = [](const Definition& definition) { return reads_values(definition.expression); };
  if (std::ranges::any_of(spec.args | std::views::values, does_read) ||
      std::ranges::any_of(spec.lets | std::views::values, does_read) ||
      std::ranges::any_of(spec.requirements, does_read))
    return latitudes;
  for (std::size_t i = 0; i < latitudes.size(); ++i) {
    if (const Definition* definition = spec.find(info.arguments[i].name))
      latitudes[i] = latitude_of(definition->expression);
  }
  return latitudes;
}

}  // namespace opvet
