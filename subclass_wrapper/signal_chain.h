#pragma once

#include <csignal>

namespace opvet {

/// Calls a handler that one of opvet's displaced. False if there was none, but only the default action.
inline bool pass_signal_on(const struct sigaction& action, int number, siginfo_t* info, void* context) {
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return false;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
  return true;
}

}  // namespace opvet
