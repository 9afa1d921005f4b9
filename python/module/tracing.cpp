// Running a subject under PyTorch's tracers, which live in Python.
#include <c10/util/ScopeExit.h>

#include "python/module/module.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

py::object tracing(const char* name) { return py::module_::import("opvet._tracing").attr(name); }

/// The engine's work, from within Python.
void without_gil(const std::function<void()>& work) {
  try {
    const py::gil_scoped_release engine;
    work();
  } catch (python_error& error) {
    error.restore();
    throw py::error_already_set();
  }
}

py::list to_list(const Tensors& tensors) {
  py::list list;
  for (const at::Tensor& tensor : tensors) list.append(to_python(tensor));
  return list;
}

Tensors from_list(py::handle list) {
  Tensors tensors;
  for (const py::handle item : list)
    tensors.push_back(item.is_none() ? at::Tensor() : THPVariable_Unpack(item.ptr()));
  return tensors;
}

ResultForms infer(const Subject& subject, const torch::jit::Stack& arguments) {
  const IntoPython python;
  const py::object faking = tracing("faking")();
  const py::object fake_of = faking.attr("__enter__")();
  const auto leaver = c10::make_scope_exit([&] {
    PyErr_Clear();
    Py_XDECREF(PyObject_CallMethod(faking.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
  });
  torch::jit::Stack stack = arguments;
  for (c10::IValue& argument : stack) {
    if (argument.isList()) argument = argument.toList().copy();
    map_tensors_in(argument, [&](const at::Tensor& tensor) {
      if (!tensor.defined() || tensor.unsafeGetTensorImpl()->is_wrapped_number()) return tensor;
      return at::Tensor(THPVariable_Unpack(fake_of(to_python(tensor)).ptr()));
    });
  }
  without_gil([&] { subject.invoke(stack); });
  return forms_of(collect_outputs(stack, {}, {}), subject.info);
}

/// Calls `tracer(function, inputs, more...)`. On its way through Python a C++ exception would lose its line.
template <class... More>
py::object hand_to(const char* tracer, const TensorFunction& function, const Tensors& inputs,
                   const More&... more) {
  std::exception_ptr native;
  const py::cpp_function callable([&](const py::args& arguments) {
    native = nullptr;
    const Tensors tensors = from_list(arguments);
    Tensors results;
    try {
      without_gil([&] { results = function(tensors); });
    } catch (const c10::Error&) {
      native = std::current_exception();
      throw;
    }
    return to_list(results);
  });
  try {
    return tracing(tracer)(callable, to_list(inputs), more...);
  } catch (const py::error_already_set&) {
    if (native) std::rethrow_exception(native);
    throw;
  }
}

Trace trace(const TensorFunction& function, const Tensors& inputs, const TraceRequest& request) {
  const IntoPython python;
  Trace traced;
  const py::cpp_function on_pin(
      [&](std::string expression, std::string value, bool in_backward, bool by_parameter, py::handle frame) {
        Backtrace backtrace = Backtrace::capture();
        backtrace.script = locate_from(frame);
        traced.pins.push_back(
            {std::move(expression), std::move(value), in_backward, by_parameter, std::move(backtrace)});
      });
  py::list others;
  for (const Tensors& other : request.others) others.append(to_list(other));
  traced.shapes = hand_to("trace", function, inputs, request.names, request.differentiated, request.symbolic,
                          others, on_pin)
                      .cast<decltype(traced.shapes)>();
  return traced;
}

}  // namespace

void offer_tracing(Interpreter& python) {
  python.infer = infer;
  python.trace = trace;
  python.functionalized = [](const TensorFunction& function, const Tensors& inputs) {
    const IntoPython held;
    return from_list(hand_to("functionalized", function, inputs));
  };
  python.compiled = [](const TensorFunction& function, const Tensors& inputs, bool may_capture) {
    const IntoPython held;
    return from_list(hand_to("compiled", function, inputs, may_capture));
  };
  python.collect_garbage = [] {
    const IntoPython held;
    py::module_::import("gc").attr("collect")();
  };
}

}  // namespace opvet
