// The parts of the extension module. The engine runs without the GIL, and whatever calls back takes it.
#pragma once

#include <ATen/core/ivalue.h>
#include <torch/csrc/autograd/python_variable.h>

#include "checker/run/interpreter.h"

namespace opvet {

namespace py = pybind11;

// Each of these adds its part of what the engine can ask of Python.
void offer_blame(Interpreter& python);
void offer_tracing(Interpreter& python);
void offer_functions(Interpreter& python);
void offer_subjects(Interpreter& python);
void offer_launches(Interpreter& python, py::module_& module);

/// The author's innermost line, from this running frame outward.
Location locate_from(py::handle frame);

/// Whether the innermost module that this thread is importing is one of PyTorch's.
bool is_importing_pytorch();

/// Calls `function`, which outlives the result, with the arguments of the operator.
Invoke python_reference(const OperatorInfo& info, py::handle function);

/// On a stack, dtypes, layouts and memory formats are integers, so it takes the argument's kind to tell.
py::object to_python(const c10::IValue& value, TypeKind kind);

/// Throws TypeError on a value that a call cannot describe.
std::vector<c10::IValue> to_stack(py::handle values);

void bind_command_line(py::module_& module);
void bind_check(py::module_& module);
void bind_recording(py::module_& module);

/// Takes the GIL for a call from the engine into Python.
class IntoPython {
 public:
  IntoPython() { PyErr_Clear(); }

 private:
  py::gil_scoped_acquire gil_;
};

/// UTF-8, with escapes for what it cannot hold.
std::string to_utf8(py::handle text);

inline py::object to_python(const at::Tensor& tensor) {
  return py::reinterpret_steal<py::object>(THPVariable_Wrap(tensor));
}

}  // namespace opvet
