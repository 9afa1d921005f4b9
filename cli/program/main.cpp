#include "cli/main.h"

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  const int status = opvet::run_command_line({argv + 1, argv + argc}, {});
  static_cast<void>(std::fflush(nullptr));
  // Deregistering thousands of operators in static destructors would take longer than a short run.
  std::_Exit(status);
}
