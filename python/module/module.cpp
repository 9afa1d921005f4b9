#include "model/version.h"
#include "op_registry/registry.h"
#include "python/module/doors.h"

PYBIND11_MODULE(_opvet, module) {
  module.attr("VERSION") = opvet::version();
  module.attr("TORCH_VERSION") = opvet::torch_version();
  opvet::install_python_blame();
  opvet::install_fake_runner();
  opvet::bind_command_line(module);
  opvet::bind_check(module);
  opvet::bind_recording(module);
}
