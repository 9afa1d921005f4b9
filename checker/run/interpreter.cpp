#include "checker/run/interpreter.h"

namespace opvet {
namespace {

constinit Interpreter current;

}  // namespace

const Interpreter& interpreter() { return current; }

void set_interpreter(const Interpreter& python) {
  current = python;
  set_script_locator(python.locate);
}

}  // namespace opvet
