// `python -m opvet`: the native program's command line, in a host that can import.
#include <cerrno>

#include "checker/run/raised.h"
#include "cli/main.h"
#include "model/error.h"
#include "op_registry/libraries.h"
#include "python/module/module.h"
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

/// A namespace says nothing of whose an operator is, but the module that defines it does.
class PytorchsDefinitions final : public c10::OpRegistrationListener {
 public:
  explicit PytorchsDefinitions(std::vector<std::string>& names) : names_(names) {}

  void onOperatorRegistered(const c10::OperatorHandle& op) override {
    if (is_importing_pytorch()) names_.push_back(c10::toString(op.operator_name()));
  }
  void onOperatorDeregistered(const c10::OperatorHandle& /*op*/) override {}

 private:
  std::vector<std::string>& names_;
};

std::vector<std::string> import_module(const std::string& name) {
  std::vector<std::string> pytorchs;
  // It is first told of every operator that there is, which it passes over while it doesn't have the GIL.
  const c10::RegistrationHandleRAII listening =
      c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<PytorchsDefinitions>(pytorchs));
  const IntoPython python;
  try {
    py::module_::import("opvet._command_line").attr("import_module")(py::bytes(name));
  } catch (const py::error_already_set&) {
    const Raised raised = describe_exception();
    const Location& line = raised.backtrace.script;
    const std::string cause = fmt::format("cannot import {}: {}", name, explain_link_error(raised.message));
    if (line.empty()) throw InputError(cause);
    throw InputError({short_path(line.file), line.line}, cause);
  }
  return pytorchs;
}

void prepare(bool triton_interpreter, std::uint64_t seed) {
  const IntoPython python;
  try {
    py::module_::import("opvet._command_line").attr("prepare")(triton_interpreter, seed);
  } catch (const py::error_already_set& error) {
    throw InputError(to_utf8(py::str(error.value())));
  }
}

std::vector<std::string> ask_of_imports(const char* function) {
  const IntoPython python;
  return py::module_::import("opvet._imported").attr(function)().cast<std::vector<std::string>>();
}

}  // namespace

void bind_command_line(py::module_& module) {
  module.def("run_command_line", [](const std::vector<std::string>& arguments) {
    const py::gil_scoped_release engine;
    const Host host{"python",
                    fork_interpreter,
                    import_module,
                    fmt::format("{}.{}", PY_MAJOR_VERSION, PY_MINOR_VERSION),
                    prepare,
                    [] { return ask_of_imports("functions"); },
                    [] { return ask_of_imports("notes"); }};
    const int status = run_command_line(arguments, host);
    static_cast<void>(std::fflush(nullptr));
    return status;
  });
}

}  // namespace opvet
