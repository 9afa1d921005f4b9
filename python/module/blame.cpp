// Where in Python a fault lies: the running frame for a violation, the traceback for an exception.
#include <algorithm>

#include "checker/run/raised.h"
#include "model/text.h"
#include "python/module/module.h"
#include "subclass_wrapper/backtrace.h"

namespace opvet {
namespace {

enum class Writer : std::uint8_t {
  Author,
  TorchOperator,  ///< Blamed only if no frame is the author's.
  Machinery,
  Opvet,  ///< Whatever lies beyond called opvet.
};

/// Prefixes of file names; the first that matches decides.
std::vector<std::pair<std::string, Writer>> writers;

int raise_opcode = 0;

Writer writer_of(std::string_view file) {
  const auto found =
      std::ranges::find_if(writers, [&](const auto& entry) { return file.starts_with(entry.first); });
  return found == writers.end() ? Writer::Author : found->second;
}

py::object steal(void* object) { return py::reinterpret_steal<py::object>(static_cast<PyObject*>(object)); }

/// Is shown frames from the innermost outward.
class Suspects {
 public:
  /// Whether to go on. Runs no Python code.
  bool consider(py::handle frame, int line) {
    const py::object held = steal(PyFrame_GetCode(reinterpret_cast<PyFrameObject*>(frame.ptr())));
    const auto* code = reinterpret_cast<const PyCodeObject*>(held.ptr());
    std::string file = to_utf8(code->co_filename);
    const Writer writer = writer_of(file);
    if (writer == Writer::Author || (writer == Writer::TorchOperator && blamed_.empty()))
      blamed_ = {to_utf8(code->co_name), std::move(file), line};
    return writer != Writer::Author && writer != Writer::Opvet;
  }

  const Location& blamed() const { return blamed_; }

 private:
  Location blamed_;
};

Location locate_running_frame() {
  PyThreadState* thread = PyGILState_GetThisThreadState();
  if (thread == nullptr || Py_IsInitialized() == 0) return {};
  const py::gil_scoped_acquire gil;
  const py::error_scope pending;
  return locate_from(steal(PyThreadState_GetFrame(thread)));
}

/// Innermost first.
std::vector<py::object> entries_of(py::handle traceback) {
  std::vector<py::object> entries;
  for (auto entry = py::reinterpret_borrow<py::object>(traceback); entry && !entry.is_none();
       entry = entry.attr("tb_next"))
    entries.insert(entries.begin(), entry);
  return entries;
}

py::object code_of(const py::object& entry) { return entry.attr("tb_frame").attr("f_code"); }

Location locate_traceback(const std::vector<py::object>& entries) {
  Suspects suspects;
  for (const py::object& entry : entries) {
    if (!suspects.consider(entry.attr("tb_frame"),
                           static_cast<int>(PyLong_AsLong(entry.attr("tb_lineno").ptr()))))
      break;
  }
  PyErr_Clear();
  return suspects.blamed();
}

bool ends_in_raise(const py::object& entry) {
  const py::bytes held = code_of(entry).attr("co_code");
  const std::string_view code = held;
  const auto last = entry.attr("tb_lasti").cast<std::size_t>();
  return last < code.size() && static_cast<unsigned char>(code[last]) == raise_opcode;
}

/// `torch._check` and its kin raise for their caller.
bool checks_for_its_caller(const py::object& entry) {
  const py::object code = code_of(entry);
  const std::string name = to_utf8(code.attr("co_name"));
  return (name.starts_with("_check") || name == "_assert") &&
         to_utf8(code.attr("co_filename")).ends_with("/torch/__init__.py");
}

/// The last instruction tells a `raise` from an accident. Compiled code leaves no frame, and raises few
/// types.
void read_manner(const py::error_already_set& error, const std::vector<py::object>& entries, Raised& raised) {
  if (entries.empty() || !ends_in_raise(entries.front())) {
    raised.in_pytorch = !error.matches(PyExc_RecursionError) &&
                        (error.matches(PyExc_RuntimeError) || error.matches(PyExc_ValueError) ||
                         error.matches(PyExc_IndexError));
    raised.manner = raised.in_pytorch ? Raised::Manner::Check : Raised::Manner::Accident;
    return;
  }
  const auto site = std::ranges::find_if_not(entries, checks_for_its_caller);
  const bool is_check = site != entries.begin() || error.matches(PyExc_AssertionError);
  raised.manner = is_check ? Raised::Manner::Check : Raised::Manner::Statement;
  raised.in_pytorch =
      site == entries.end() || writer_of(to_utf8(code_of(*site).attr("co_filename"))) != Writer::Author;
}

/// A bare `assert` says nothing else.
std::string source_of(const py::object& entry) {
  return to_utf8(py::module_::import("linecache")
                     .attr("getline")(code_of(entry).attr("co_filename"), entry.attr("tb_lineno")));
}

Raised describe_python(const py::error_already_set& error) {
  const py::object text = steal(PyObject_Str(error.value().ptr()));
  PyErr_Clear();
  std::string detail = text ? to_utf8(text) : std::string();
  const std::vector<py::object> entries = entries_of(error.trace());
  if (detail.empty() && error.matches(PyExc_AssertionError) && !entries.empty())
    detail = source_of(entries.front());
  const std::string type = to_utf8(error.type().attr("__name__"));
  Raised raised{.type = error.matches(PyExc_NotImplementedError) ? "NotImplementedError" : type,
                .text = fmt::format("{}{}{}", type, trim(detail).empty() ? "" : ": ", trim(detail))};
  if (type == "UnboundLocalError" && !entries.empty() &&
      code_of(entries.front()).attr("co_consts").contains("cuda"))
    raised.text += "\nIts function has a branch for CUDA.";
  if (type == "KernelOverrun") {
    const auto [tensor, elements, is_tail] =
        error.value().attr("facts").cast<std::tuple<std::string, std::int64_t, bool>>();
    raised.overrun = {tensor, elements, is_tail};
  }
  read_manner(error, entries, raised);
  raised.backtrace.script = locate_traceback(entries);
  return raised;
}

std::optional<Raised> describe() {
  try {
    throw;
  } catch (const py::error_already_set& error) {
    const IntoPython python;
    return describe_python(error);
  } catch (python_error& error) {
    const py::gil_scoped_acquire gil;
    error.persist();
    error.restore();
    if (PyErr_Occurred() == nullptr) return Raised{.text = "a Python exception whose text was lost"};
    return describe_python(py::error_already_set());
  } catch (...) {
    return std::nullopt;
  }
}

/// This runs before every execution, so it looks at the thread's own state before it waits for the GIL.
void forget() {
  const PyThreadState* thread = PyGILState_GetThisThreadState();
#if PY_VERSION_HEX >= 0x030C0000
  const bool pending = thread != nullptr && thread->current_exception != nullptr;
#else
  const bool pending = thread != nullptr && thread->curexc_type != nullptr;
#endif
  if (!pending) return;
  const IntoPython clears_it;
}

}  // namespace

std::string to_utf8(py::handle text) {
  const py::object bytes = steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace"));
  return bytes ? PyBytes_AsString(bytes.ptr()) : "";
}

Location locate_from(py::handle frame) {
  Suspects suspects;
  for (auto held = py::reinterpret_borrow<py::object>(frame); held;) {
    auto* running = reinterpret_cast<PyFrameObject*>(held.ptr());
    if (!suspects.consider(held, PyFrame_GetLineNumber(running))) break;
    held = steal(PyFrame_GetBack(running));
  }
  return suspects.blamed();
}

bool is_importing_pytorch() {
  if (PyGILState_Check() == 0) return false;
  for (py::object held = steal(PyThreadState_GetFrame(PyThreadState_Get())); held;) {
    auto* frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    const py::object code = steal(PyFrame_GetCode(frame));
    if (to_utf8(code.attr("co_name")) == "<module>")
      return writer_of(to_utf8(code.attr("co_filename"))) != Writer::Author;
    held = steal(PyFrame_GetBack(frame));
  }
  return false;
}

void offer_blame(Interpreter& python) {
  const py::module_ folders = py::module_::import("opvet._folders");
  for (const auto& [list, writer] : {std::pair{"WITHIN_KERNELS", Writer::Machinery},
                                     {"OPVET", Writer::Opvet},
                                     {"TORCH_OPERATORS", Writer::TorchOperator},
                                     {"MACHINERY", Writer::Machinery},
                                     {"PACKAGES", Writer::Author},
                                     {"STANDARD_LIBRARY", Writer::Machinery}}) {
    for (const py::handle prefix : folders.attr(list)) writers.emplace_back(to_utf8(prefix), writer);
  }
  raise_opcode = py::module_::import("opcode").attr("opmap")["RAISE_VARARGS"].cast<int>();
  python.locate = locate_running_frame;
  python.describe_exception = describe;
  python.forget_error = forget;
}

}  // namespace opvet
