#include "checker/variants/combination.h"

#include <algorithm>
#include <array>

namespace opvet {
namespace {

using Form = DtypeTerm::Form;

constexpr std::string_view kZeroDim = "[]";
constexpr std::array<std::pair<Dtype, std::string_view>, 3> kNumberNames{
    {{Dtype::Int64, "int"}, {Dtype::Float64, "float"}, {Dtype::Complex128, "complex"}}};

/// The dtype that stands for the kind of a number; nothing for other values.
std::optional<Dtype> number_dtype(const Value& value) {
  if (value.is<bool>()) return Dtype::Bool;
  if (value.is<std::int64_t>()) return Dtype::Int64;
  if (value.is<double>()) return Dtype::Float64;
  if (value.is<std::complex<double>>()) return Dtype::Complex128;
  return std::nullopt;
}

void add_terms(const Parameter& argument, const Value& value, int element, std::vector<DtypeTerm>& terms) {
  if (const auto* tensor = value.get_if<TensorValue>()) {
    const Form form = tensor->shape.empty() ? Form::ZeroDim : Form::Dimensioned;
    terms.push_back({argument.name, form, tensor->dtype, element});
  } else if (const auto* dtype = value.get_if<Dtype>()) {
    terms.push_back({argument.name, Form::DtypeArgument, *dtype, element});
  } else if (const auto* list = value.get_if<List>()) {
    for (int at = 0; const Value& item : *list) add_terms(argument, item, at++, terms);
  } else if (const auto kind = number_dtype(value); kind && promotes_numbers(argument)) {
    const bool is_default = argument.default_value && number_dtype(*argument.default_value) == kind;
    terms.push_back({argument.name, Form::Number, *kind, element, is_default});
  }
}

std::string spell_term(const DtypeTerm& term) {
  if (term.form == Form::Number) {
    for (const auto& [dtype, name] : kNumberNames) {
      if (dtype == term.dtype) return std::string(name);
    }
  }
  return std::string(name_of(term.dtype)).append(term.form == Form::ZeroDim ? kZeroDim : "");
}

}  // namespace

bool promotes_numbers(const Parameter& argument) {
  return argument.type.kind == TypeKind::Scalar || argument.type.kind == TypeKind::Tensor;
}

Combination combination_of(const OperatorInfo& info, const std::vector<Value>& values,
                           const Context& context) {
  Combination combination{.default_dtype = context.default_dtype, .autocast = context.autocast};
  for (std::size_t i = 0; i < values.size(); ++i) {
    add_terms(info.arguments[i], values[i], -1, combination.terms);
  }
  return combination;
}

std::vector<std::string> spell(const Combination& combination) {
  std::vector<std::string> inputs;
  const std::string* argument = nullptr;
  std::vector<std::string> spelt;  // What the argument's term holds so far.
  for (const DtypeTerm& term : combination.terms) {
    if (term.is_default) continue;
    std::string word = spell_term(term);
    if (argument == nullptr || *argument != term.argument) {
      argument = &term.argument;
      inputs.push_back(term.argument + "=" + word);
      spelt = {std::move(word)};
    } else if (std::ranges::find(spelt, word) == spelt.end()) {
      inputs.back() += "/" + word;
      spelt.push_back(std::move(word));
    }
  }
  if (combination.default_dtype)
    inputs.push_back(std::string("default=").append(name_of(*combination.default_dtype)));
  if (combination.autocast) inputs.push_back(std::string("autocast=").append(name_of(*combination.autocast)));
  return inputs;
}

}  // namespace opvet
