// Running a subject under FakeTensorMode.
#include <c10/util/ScopeExit.h>

#include "checker/dtype/inference.h"
#include "python/module/doors.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

constexpr std::int64_t kDependsOnData = -1;

Shape known_values(c10::SymIntArrayRef values) {
  Shape shape;
  for (const c10::SymInt& value : values) shape.push_back(value.maybe_as_int().value_or(kDependsOnData));
  return shape;
}

TensorForm form_of(const c10::IValue& value) {
  if (!value.isTensor() || !value.toTensor().defined()) return {};
  const at::Tensor& tensor = value.toTensor();
  TensorForm form{tensor.scalar_type()};
  if (tensor.is_nested()) return form;
  form.sizes = known_values(tensor.sym_sizes());
  if (tensor.layout() != c10::kStrided || std::ranges::count(*form.sizes, kDependsOnData) != 0) return form;
  const Shape strides = known_values(tensor.sym_strides());
  if (std::ranges::count(strides, kDependsOnData) == 0) form.strides = strides;
  return form;
}

std::vector<TensorForm> forms_of(const c10::IValue& result) {
  std::vector<TensorForm> forms;
  if (result.isList()) {
    for (const c10::IValue& item : result.toListRef()) {
      if (item.isTensor() || item.isNone()) forms.push_back(form_of(item));
    }
  } else if (result.isTensor() && result.toTensor().defined()) {
    forms.push_back(form_of(result));
  }
  return forms;
}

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
  ResultForms forms;
  for (const c10::IValue& result : stack) forms.push_back(forms_of(result));
  return forms;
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
