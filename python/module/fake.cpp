// Running a subject under FakeTensorMode.
#include <c10/util/ScopeExit.h>

#include "checker/run/inference.h"
#include "python/module/module.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

ResultForms infer(const Subject& subject, torch::jit::Stack stack, const py::object& fake_of) {
  for (c10::IValue& argument : stack) {
    if (argument.isList()) argument = argument.toList().copy();
    map_tensors_in(argument, [&](const at::Tensor& tensor) {
      if (!tensor.defined() || tensor.unsafeGetTensorImpl()->is_wrapped_number()) return tensor;
      return at::Tensor(THPVariable_Unpack(fake_of(to_python(tensor)).ptr()));
    });
  }
  try {
    const py::gil_scoped_release engine;
    subject.invoke(stack);
  } catch (python_error& error) {
    error.restore();
    throw py::error_already_set();
  }
  return forms_of(collect_outputs(stack, {}, {}), subject.info);
}

ResultForms run_fake(const Subject& subject, const torch::jit::Stack& arguments) {
  const IntoPython python;
  const py::object faking = py::module_::import("opvet._fake").attr("faking")();
  const py::object fake_of = faking.attr("__enter__")();
  const auto leaver = c10::make_scope_exit([&] {
    PyErr_Clear();
    Py_XDECREF(PyObject_CallMethod(faking.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
  });
  return infer(subject, arguments, fake_of);
}

}  // namespace

void install_fake_runner() { set_fake_runner(run_fake); }

}  // namespace opvet
