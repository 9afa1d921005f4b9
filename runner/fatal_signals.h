#pragma once

#include <array>
#include <csignal>
#include <string>

namespace opvet {

inline constexpr auto kFatalSignals = std::to_array({SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP});

/// The handler gets a stack of its own, so it also runs after a stack overflow.
void catch_fatal_signals(void (*handler)(int));

/// For a terminate handler: `: ` and the first line of the exception in flight, or nothing.
std::string describe_uncaught_exception();

}  // namespace opvet
