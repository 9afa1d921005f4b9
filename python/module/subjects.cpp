// Functions, plain functions and Modules by `module:name`. `opvet._named` finds them and infers their
// schemas.
#include <fmt/ranges.h>

#include "model/error.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"
#include "python/module/module.h"

namespace opvet {
namespace {

/// Calls a function of `opvet._named`, whose errors are for the user.
py::object ask(const char* function, const std::string& name) {
  try {
    return py::module_::import("opvet._named").attr(function)(name);
  } catch (const py::error_already_set& error) {
    throw InputError(fmt::format("cannot check {}: {}", name, to_utf8(py::str(error.value()))));
  }
}

/// From `int[]?` and the like.
Type type_of(std::string_view text) {
  static const std::map<std::string_view, TypeKind> kKinds = {
      {"Tensor", TypeKind::Tensor}, {"int", TypeKind::Int},
      {"float", TypeKind::Float},   {"complex", TypeKind::Complex},
      {"bool", TypeKind::Bool},     {"str", TypeKind::String},
      {"dtype", TypeKind::Dtype},   {"device", TypeKind::Device},
      {"layout", TypeKind::Layout}, {"memory_format", TypeKind::MemoryFormat}};
  const auto kind = kKinds.find(text.substr(0, text.find_first_of("[?")));
  return {.kind = kind == kKinds.end() ? TypeKind::Other : kind->second,
          .optional = text.ends_with('?'),
          .list = text.find("[]") != std::string_view::npos,
          .text = std::string(text),
          .is_loose = true};
}

Parameter parameter_of(py::handle described) {
  Parameter parameter{.name = to_utf8(described.attr("name")),
                      .type = type_of(to_utf8(described.attr("type"))),
                      .keyword_only = described.attr("keyword_only").cast<bool>(),
                      .written = described.attr("written").cast<bool>(),
                      .is_held = described.attr("held").cast<bool>()};
  parameter.is_state = parameter.is_held;
  for (const c10::IValue& fallback : to_stack(described.attr("default")))
    parameter.default_value = from_ivalue(fallback, parameter.type);
  return parameter;
}

std::string schema_of(const OperatorInfo& info) {
  std::vector<std::string> words;
  for (const Parameter& argument : info.arguments) {
    if (argument.keyword_only && std::ranges::count(words, "*") == 0) words.emplace_back("*");
    words.push_back(fmt::format("{}{} {}", argument.type.text, argument.written ? "!" : "", argument.name));
    if (argument.default_value && !argument.is_held) words.back() += "=" + describe(*argument.default_value);
  }
  return fmt::format("{}({})", info.name, fmt::join(words, ", "));
}

OperatorInfo describe_subject(const std::string& name) {
  const IntoPython python;
  const py::object subject = ask("describe", name);
  OperatorInfo info{.name = name,
                    .kernels = {to_utf8(subject.attr("kind"))},
                    .defined_at = {to_utf8(subject.attr("file")), subject.attr("line").cast<int>()},
                    .defined_as = to_utf8(subject.attr("defined_as"))};
  for (const py::handle parameter : subject.attr("parameters"))
    info.arguments.push_back(parameter_of(parameter));
  info.schema = schema_of(info);
  OperatorInfo as_called = info;
  if (std::erase_if(as_called.arguments, [](const Parameter& argument) { return argument.is_held; }) != 0)
    info.without_held = std::make_shared<const OperatorInfo>(std::move(as_called));
  return info;
}

std::vector<std::string> subjects_matching(const std::string& pattern) {
  const IntoPython python;
  return ask("matching", pattern).cast<std::vector<std::string>>();
}

Invoke find_subject(const OperatorInfo& info) {
  std::vector<TypeKind> kinds;
  for (const Parameter& argument : info.arguments) kinds.push_back(argument.type.kind);
  return [name = info.name, kinds](torch::jit::Stack& stack) {
    const IntoPython python;
    py::list values;
    for (std::size_t i = 0; i < kinds.size(); ++i) values.append(to_python(stack[i], kinds[i]));
    stack = to_stack(py::module_::import("opvet._named").attr("call")(name, values));
  };
}

FileLine find_definition(const OperatorInfo& info) {
  const IntoPython python;
  const py::tuple where = py::module_::import("opvet._named").attr("definition_of")(info.name);
  return {to_utf8(where[0]), where[1].cast<int>()};
}

}  // namespace

void offer_subjects(Interpreter& python) {
  python.find_subject = find_subject;
  python.find_definition = find_definition;
  set_python_subjects({describe_subject, subjects_matching});
}

}  // namespace opvet
