// `opvet.check`: Python's values become a stack, and its functions a Subject.
#include <c10/util/ScopeExit.h>
#include <pybind11/complex.h>
#include <torch/csrc/Layout.h>

#include "assertions/in_process.h"
#include "checker/run/monitor.h"
#include "model/error.h"
#include "model/limits.h"
#include "python/module/module.h"

namespace opvet {
namespace {

c10::IValue from_python(py::handle value, int depth = 0) {
  PyObject* object = value.ptr();
  if (value.is_none() || THPGenerator_Check(object)) return {};
  if (THPVariable_Check(object)) return THPVariable_Unpack(object);
  if (PyBool_Check(object)) return value.cast<bool>();
  if (PyIndex_Check(object) != 0) {
    const std::int64_t number = PyLong_AsLongLong(object);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    return number;
  }
  if (PyComplex_Check(object)) return c10::complex<double>(value.cast<std::complex<double>>());
  if (PyUnicode_Check(object)) return to_utf8(value);
  if (THPDtype_Check(object)) return reinterpret_cast<THPDtype*>(object)->scalar_type;
  if (THPLayout_Check(object)) return reinterpret_cast<THPLayout*>(object)->layout;
  if (THPMemoryFormat_Check(object)) return reinterpret_cast<THPMemoryFormat*>(object)->memory_format;
  if (THPDevice_Check(object)) return reinterpret_cast<THPDevice*>(object)->device;
  if (py::hasattr(value, "__float__")) return value.cast<double>();
  if ((!PyList_Check(object) && !PyTuple_Check(object)) || depth == kMaxNesting)
    throw py::type_error(fmt::format("a call cannot describe a value of type {}", Py_TYPE(object)->tp_name));
  c10::impl::GenericList list(c10::AnyType::get());
  for (const py::handle item : value) list.push_back(from_python(item, depth + 1));
  return list;
}

/// Lets a signal's handler, such as that of Ctrl-C, end a check that runs on another thread.
class Interrupter {
 public:
  /// On the checks' thread. Without a lasting thread state, each call into Python would make one and lose it,
  /// and a pending exception with it.
  void host(const std::function<void()>& work) {
    const py::gil_scoped_acquire state;
    thread_ = PyThread_get_thread_ident();
    const auto leave = c10::make_scope_exit([&] { thread_ = 0; });
    const py::gil_scoped_release engine;
    try {
      work();
    } catch (const Interruption&) {  // NOLINT(bugprone-empty-catch): `raise_if_interrupted` follows.
    }
  }

  /// On the caller's thread. An operator in Python is stopped even within an execution.
  bool poll() {
    const py::gil_scoped_acquire state;
    if (PyErr_CheckSignals() == 0) return false;
    raised_.emplace();
    if (thread_ != 0) PyThreadState_SetAsyncExc(thread_, PyExc_KeyboardInterrupt);
    return true;
  }

  void raise_if_interrupted() const {
    if (raised_) throw py::error_already_set(*raised_);
  }

 private:
  unsigned long thread_ = 0;  ///< The GIL guards it.
  std::optional<py::error_already_set> raised_;
};

/// `compare` is None, or a function of two tensors that returns what differs or None. The handles outlive the
/// check.
Report run(Inquiry inquiry, py::handle compare) {
  if (!compare.is_none()) {
    inquiry.subject.compare = [compare](const at::Tensor& actual, const at::Tensor& expected) {
      const IntoPython python;
      const py::object text = compare(to_python(actual), to_python(expected));
      return text.is_none() ? std::nullopt : std::optional(to_utf8(text));
    };
  }
  inquiry.in_python = true;
  inquiry.triton_interpreter = py::module_::import("opvet._interpreting").attr("is_on")().cast<bool>();
  Interrupter interrupter;
  inquiry.host = [&](const std::function<void()>& work) { interrupter.host(work); };
  inquiry.is_interrupted = [&] { return interrupter.poll(); };
  const py::gil_scoped_release engine;
  Report report = check_in_process(std::move(inquiry));
  interrupter.raise_if_interrupted();
  return report;
}

Report check_operator(const std::string& name, const py::tuple& args, const py::dict& kwargs,
                      const CheckOptions& options, const std::string& only_check, py::handle compare,
                      py::handle reference) {
  Inquiry inquiry{subject_named(name, options), {to_stack(args)}, options, only_check};
  if (!reference.is_none()) {
    inquiry.subject.reference = python_reference(inquiry.subject.info, reference);
    inquiry.subject.why_no_reference.clear();
  }
  for (const auto& [key, value] : kwargs)
    inquiry.arguments.named.emplace_back(py::str(key), from_python(value));
  return run(std::move(inquiry), compare);
}

/// `function` takes the tensors, and returns a flat list.
Invoke over_tensors(py::handle function) {
  return [function](torch::jit::Stack& stack) {
    const IntoPython python;
    py::list arguments;
    for (const c10::IValue& value : stack) arguments.append(to_python(value.toTensor()));
    stack = to_stack(function(arguments));
  };
}

/// `roles` says which of the tensors it writes, and which are a Module's.
Report check_function(const std::string& name, py::handle function, const py::dict& tensors,
                      const std::pair<std::set<std::string>, std::set<std::string>>& roles,
                      const CheckOptions& options, const std::string& only_check, py::handle compare,
                      py::handle reference) {
  std::vector<std::string> names;
  for (const auto& [key, value] : tensors) names.push_back(to_utf8(key));
  Inquiry inquiry{subject_calling(name, names, over_tensors(function), options),
                  {to_stack(tensors.attr("values")())},
                  options,
                  only_check};
  if (!reference.is_none()) {
    inquiry.subject.reference = over_tensors(reference);
    inquiry.subject.why_no_reference.clear();
  }
  const auto& [written, held] = roles;
  for (Parameter& argument : inquiry.subject.info.arguments) {
    argument.written = argument.written || written.contains(argument.name);
    argument.is_held = argument.is_state = held.contains(argument.name);
    if (argument.name == "out" || argument.name.starts_with("out["))
      argument.written = argument.keyword_only = true;
  }
  return run(std::move(inquiry), compare);
}

/// As plain tuples, which the package turns into its own classes.
py::tuple to_tuple(const Report& report) {
  const auto text = [](const std::string& bytes) {
    return py::reinterpret_steal<py::object>(
        PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
  };
  py::list findings;
  for (const Report::Finding& found : report.findings)
    findings.append(py::make_tuple(found.rule, found.severity, text(found.message), text(found.file),
                                   found.line, text(found.call), found.standing, found.inherited));
  py::dict checks;
  for (const auto& [name, outcome] : report.checks)
    checks[name.c_str()] = py::make_tuple(outcome.status, outcome.runs, text(outcome.reason));
  return py::make_tuple(report.passed, findings, checks, text(report.text), report.opvet_failed);
}

template <class... Args>
auto returning_tuple(Report (*check)(Args...)) {
  return [check](Args... arguments) { return to_tuple(check(arguments...)); };
}

}  // namespace

std::vector<c10::IValue> to_stack(py::handle values) {
  std::vector<c10::IValue> stack;
  for (const py::handle value : values) stack.push_back(from_python(value));
  return stack;
}

void bind_check(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const InputError& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const c10::Error& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what_without_backtrace());
    }
  });
  py::class_<CheckOptions>(module, "CheckOptions", py::module_local())
      .def(py::init<std::vector<std::string>, std::vector<std::string>, std::vector<std::string>,
                    std::uint64_t, bool, std::string, std::optional<double>, std::optional<double>,
                    std::vector<std::string>>());
  module.def("check_operator", returning_tuple(check_operator));
  module.def("check_function", returning_tuple(check_function));
}

}  // namespace opvet
