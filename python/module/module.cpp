#include "python/module/module.h"
#include "model/version.h"

PYBIND11_MODULE(_opvet, module) {
  module.attr("VERSION") = opvet::version();
  opvet::Interpreter python;
  opvet::offer_blame(python);
  opvet::offer_tracing(python);
  opvet::offer_functions(python);
  opvet::offer_subjects(python);
  opvet::offer_launches(python, module);
  opvet::set_interpreter(python);
  opvet::bind_command_line(module);
  opvet::bind_check(module);
  opvet::bind_recording(module);
}
