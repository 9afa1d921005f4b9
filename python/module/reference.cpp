// A Python function in an operator's place: its reference, or its decomposition.
#include "checker/run/reference.h"

#include <pybind11/complex.h>
#include <torch/csrc/DynamicTypes.h>
#include <torch/csrc/utils/tensor_memoryformats.h>

#include "model/error.h"
#include "python/module/module.h"

namespace opvet {
namespace {

Invoke find_function(const OperatorInfo& info, const std::string& name) {
  const IntoPython python;
  try {
    return python_reference(info, py::module_::import("opvet._references").attr("find")(name));
  } catch (const py::error_already_set& error) {
    throw InputError(fmt::format("cannot use the reference {}: {}", name, to_utf8(py::str(error.value()))));
  }
}

std::vector<Decomposition> find_decompositions(const OperatorInfo& info) {
  const IntoPython python;
  std::vector<Decomposition> found;
  for (const py::handle entry : py::module_::import("opvet._decompositions").attr("find")(info.name)) {
    const auto [function, is_inductors] = entry.cast<std::pair<py::handle, bool>>();
    found.push_back({is_inductors ? "Inductor's decomposition" : "its decomposition",
                     python_reference(info, function), is_inductors});
  }
  return found;
}

}  // namespace

py::object to_python(const c10::IValue& value, TypeKind kind) {
  const auto borrowed = [](auto* object) {
    return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(object));
  };
  if (value.isList()) {
    py::list list;
    for (const c10::IValue& item : value.toListRef()) list.append(to_python(item, kind));
    return list;
  }
  if (value.isTensor()) return to_python(value.toTensor());
  if (value.isInt() && kind == TypeKind::Dtype) return borrowed(torch::getTHPDtype(value.toScalarType()));
  if (value.isInt() && kind == TypeKind::Layout) return borrowed(torch::getTHPLayout(value.toLayout()));
  if (value.isInt() && kind == TypeKind::MemoryFormat)
    return borrowed(torch::utils::getTHPMemoryFormat(value.toMemoryFormat()));
  if (value.isInt()) return py::int_(value.toInt());
  if (value.isBool()) return py::bool_(value.toBool());
  if (value.isDouble()) return py::float_(value.toDouble());
  if (value.isComplexDouble()) return py::cast(static_cast<std::complex<double>>(value.toComplexDouble()));
  if (value.isString()) return py::str(value.toStringRef());
  return value.isDevice() ? py::module_::import("torch").attr("device")(value.toDevice().str()) : py::none();
}

Invoke python_reference(const OperatorInfo& info, py::handle function) {
  return [name = info.name, parameters = info.arguments, function](torch::jit::Stack& stack) {
    const IntoPython python;
    py::list positional;
    py::dict named;
    py::dict outs;
    py::dict held;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const py::object value = to_python(stack[i], parameters[i].type.kind);
      if (parameters[i].keyword_only) {
        (parameters[i].is_held    ? held
         : parameters[i].is_out() ? outs
                                  : named)[parameters[i].name.c_str()] = value;
      } else {
        positional.append(value);
      }
    }
    stack = to_stack(
        py::module_::import("opvet._references").attr("call")(function, name, positional, named, outs, held));
  };
}

void offer_functions(Interpreter& python) {
  python.find_function = find_function;
  python.decompositions = find_decompositions;
}

}  // namespace opvet
