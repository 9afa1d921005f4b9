// opvet's handlers for crashes, which live beside any that a checked library installs.
#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <string>

namespace opvet {

inline constexpr auto kFatalSignals = std::to_array({SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP});

/// Runs `load` with `on_fatal` handling these signals. A handler that `load` installs stays.
void catch_fatal_signals_during(const std::function<void()>& load, void (*on_fatal)(int));

/// From now on. `on_fatal` gets a stack of its own, so it also runs after a stack overflow. A handler that
/// was installed during a load goes first, since it may mend the fault. It may also end the process, so
/// `on_handover` is told before it starts (true), and if it returns (false).
void catch_fatal_signals(void (*on_fatal)(int), void (*on_handover)(bool));

/// Ends the process as the signal would without a handler.
void end_by_signal(int number);

/// For a terminate handler: `: ` and the first line of the exception in flight, or nothing.
std::string describe_uncaught_exception();

}  // namespace opvet
