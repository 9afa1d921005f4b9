#include "checker/dtype/combination.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace opvet {
namespace {

using Form = Operand::Form;

constexpr std::string_view kZeroDim = "[]";
constexpr std::array<std::pair<Dtype, std::string_view>, 3> kNumberNames{
    {{Dtype::Int64, "int"}, {Dtype::Float64, "float"}, {Dtype::Complex128, "complex"}}};

void add_operands(const Parameter& argument, const Value& value, int element,
                  std::vector<Operand>& operands) {
  if (const auto* tensor = value.get_if<TensorValue>()) {
    const Form form = tensor->shape.empty() ? Form::ZeroDim : Form::Dimensioned;
    operands.push_back({argument.name, form, tensor->dtype, element});
  } else if (const auto* dtype = value.get_if<Dtype>()) {
    operands.push_back({argument.name, Form::DtypeArgument, *dtype, element});
  } else if (const auto* list = value.get_if<List>()) {
    for (int at = 0; const Value& item : *list) add_operands(argument, item, at++, operands);
  } else if (const auto kind = number_dtype(value); kind && promotes_numbers(argument)) {
    const bool is_default = argument.default_value && number_dtype(*argument.default_value) == kind;
    operands.push_back({argument.name, Form::Number, *kind, element, is_default});
  }
}

std::string spell(const Operand& operand) {
  if (operand.form == Form::Number) {
    for (const auto& [dtype, name] : kNumberNames) {
      if (dtype == operand.dtype) return std::string(name);
    }
  }
  return std::string(name_of(operand.dtype)).append(operand.form == Form::ZeroDim ? kZeroDim : "");
}

std::optional<Operand> read_operand(const Parameter& argument, std::string_view word) {
  for (const auto& [dtype, name] : kNumberNames) {
    if (word == name) return Operand{argument.name, Form::Number, dtype};
  }
  Form form = Form::Dimensioned;
  if (argument.type.kind == TypeKind::Scalar) form = Form::Number;
  if (argument.type.kind == TypeKind::Dtype) form = Form::DtypeArgument;
  if (word.ends_with(kZeroDim)) {
    form = Form::ZeroDim;
    word.remove_suffix(kZeroDim.size());
  }
  const auto dtype = parse_dtype(word);
  if (!dtype) return std::nullopt;
  return Operand{argument.name, form, *dtype};
}

}  // namespace

bool promotes_numbers(const Parameter& argument) {
  return argument.type.kind == TypeKind::Scalar || argument.type.kind == TypeKind::Tensor;
}

std::optional<Dtype> number_dtype(const Value& value) {
  if (value.is<bool>()) return Dtype::Bool;
  if (value.is<std::int64_t>()) return Dtype::Int64;
  if (value.is<double>()) return Dtype::Float64;
  if (value.is<std::complex<double>>()) return Dtype::Complex128;
  return std::nullopt;
}

Combination combination_of(const OperatorInfo& info, const std::vector<Value>& values,
                           const Context& context) {
  Combination combination{.default_dtype = context.default_dtype, .autocast = context.autocast};
  for (std::size_t i = 0; i < values.size(); ++i) {
    add_operands(info.arguments[i], values[i], -1, combination.operands);
  }
  return combination;
}

std::vector<std::string> to_terms(const Combination& combination) {
  std::vector<std::string> terms;
  const std::string* argument = nullptr;
  std::vector<std::string> spelt;  // What the argument's term holds so far.
  for (const Operand& operand : combination.operands) {
    if (operand.is_default) continue;
    std::string word = spell(operand);
    if (argument == nullptr || *argument != operand.argument) {
      argument = &operand.argument;
      terms.push_back(operand.argument + "=" + word);
      spelt = {std::move(word)};
    } else if (std::ranges::find(spelt, word) == spelt.end()) {
      terms.back() += "/" + word;
      spelt.push_back(std::move(word));
    }
  }
  if (combination.default_dtype)
    terms.push_back(std::string("default=").append(name_of(*combination.default_dtype)));
  if (combination.autocast) terms.push_back(std::string("autocast=").append(name_of(*combination.autocast)));
  return terms;
}

Combination from_terms(const OperatorInfo& info, const std::vector<std::string>& terms) {
  Combination combination;
  for (const std::string_view term : terms) {
    const std::size_t equals = term.find('=');
    const std::string_view name = term.substr(0, equals);
    const std::string_view words = term.substr(equals + 1);
    if (const auto index = info.argument_index(name)) {
      for (const auto word : std::views::split(words, '/')) {
        if (auto operand = read_operand(info.arguments[*index], std::string_view(word.begin(), word.end()))) {
          combination.operands.push_back(std::move(*operand));
        }
      }
    } else {
      (name == "default" ? combination.default_dtype : combination.autocast) = parse_dtype(words);
    }
  }
  return combination;
}

}  // namespace opvet
