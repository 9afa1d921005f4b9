#include "runner/fatal_signals.h"

#include <exception>

#include "model/text.h"

namespace opvet {

void catch_fatal_signals(void (*handler)(int)) {
  static std::array<char, std::size_t{1} << 20> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (const int number : kFatalSignals) sigaction(number, &action, nullptr);
}

std::string describe_uncaught_exception() {
  if (!std::current_exception()) return {};
  try {
    throw;
  } catch (const std::exception& error) {
    return ": " + first_line(error.what());
  } catch (...) {
    return {};
  }
}

}  // namespace opvet
