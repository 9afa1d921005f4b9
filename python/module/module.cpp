#include "python/module/module.h"
#include "model/version.h"

PYBIND11_MODULE(_opvet, module) {
  module.attr("VERSION") = opvet::version();
  opvet::install_python_blame();
  opvet::install_fake_runner();
  opvet::install_function_finder();
  opvet::bind_command_line(module);
  opvet::bind_check(module);
  opvet::bind_recording(module);
}
