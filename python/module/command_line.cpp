// `python -m opvet`: the native program's command line, in a host that can import.
#include <cerrno>

#include "checker/core/raised.h"
#include "cli/main.h"
#include "model/error.h"
#include "op_registry/libraries.h"
#include "python/module/doors.h"
#include "reports/source_files.h"

namespace opvet {
namespace {

/// As `os.fork` does it.
pid_t fork_interpreter() {
  const IntoPython python;
  PyOS_BeforeFork();
  const pid_t child = fork();
  const int error = errno;
  if (child == 0) {
    PyOS_AfterFork_Child();
  } else {
    PyOS_AfterFork_Parent();
  }
  errno = error;
  return child;
}

void import_module(const std::string& name) {
  const IntoPython python;
  try {
    py::module_::import("opvet._command_line").attr("import_module")(py::bytes(name));
  } catch (const py::error_already_set&) {
    const Raised raised = describe_exception(/*with_location=*/true);
    const std::string cause = fmt::format("cannot import {}: {}", name, explain_link_error(raised.message));
    if (raised.location.empty()) throw InputError(cause);
    throw InputError({short_path(raised.location.file), raised.location.line}, cause);
  }
}

}  // namespace

void bind_command_line(py::module_& module) {
  module.def("run_command_line", [](const std::vector<std::string>& arguments) {
    const py::gil_scoped_release engine;
    const int status = run_command_line(arguments, {"python", fork_interpreter, import_module});
    static_cast<void>(std::fflush(nullptr));
    return status;
  });
}

}  // namespace opvet
