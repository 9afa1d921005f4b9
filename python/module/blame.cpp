// Where in Python a fault lies: the running frame for a violation, the traceback for an exception.
#include <algorithm>

#include "checker/core/script_errors.h"
#include "model/text.h"
#include "python/module/doors.h"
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
  Suspects suspects;
  for (py::object held = steal(PyThreadState_GetFrame(thread)); held;) {
    auto* frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    if (!suspects.consider(held, PyFrame_GetLineNumber(frame))) break;
    held = steal(PyFrame_GetBack(frame));
  }
  return suspects.blamed();
}

Location locate_traceback(py::handle outermost) {
  std::vector<py::object> entries;
  for (auto entry = py::reinterpret_borrow<py::object>(outermost); entry && !entry.is_none();
       entry = entry.attr("tb_next"))
    entries.push_back(entry);
  Suspects suspects;
  while (!entries.empty() &&
         suspects.consider(entries.back().attr("tb_frame"),
                           static_cast<int>(PyLong_AsLong(entries.back().attr("tb_lineno").ptr()))))
    entries.pop_back();
  PyErr_Clear();
  return suspects.blamed();
}

Raised describe_python(const py::error_already_set& error, bool with_location) {
  const py::object text = steal(PyObject_Str(error.value().ptr()));
  PyErr_Clear();
  const std::string detail = text ? to_utf8(text) : std::string();
  return {fmt::format("{}{}{}", to_utf8(error.type().attr("__name__")), trim(detail).empty() ? "" : ": ",
                      trim(detail)),
          error.matches(PyExc_NotImplementedError),
          with_location ? locate_traceback(error.trace()) : Location{}};
}

std::optional<Raised> describe(bool with_location) {
  try {
    throw;
  } catch (const py::error_already_set& error) {
    const IntoPython python;
    return describe_python(error, with_location);
  } catch (python_error& error) {
    const py::gil_scoped_acquire gil;
    error.persist();
    error.restore();
    if (PyErr_Occurred() == nullptr) return Raised{"a Python exception whose text was lost"};
    return describe_python(py::error_already_set(), with_location);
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

void install_python_blame() {
  const py::module_ folders = py::module_::import("opvet._folders");
  for (const auto& [list, writer] : {std::pair{"OPVET", Writer::Opvet},
                                     {"TORCH_OPERATORS", Writer::TorchOperator},
                                     {"MACHINERY", Writer::Machinery},
                                     {"PACKAGES", Writer::Author},
                                     {"STANDARD_LIBRARY", Writer::Machinery}}) {
    for (const py::handle prefix : folders.attr(list)) writers.emplace_back(to_utf8(prefix), writer);
  }
  set_script_locator(locate_running_frame);
  static constexpr ScriptErrors kErrors{describe, forget};
  set_script_errors(&kErrors);
}

}  // namespace opvet
