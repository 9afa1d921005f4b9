// How a worker dies: it writes where it was, and why, into the logbook first.
#pragma once

#include <csignal>
#include <cstdint>
#include <string_view>

#include "runner/logbook.h"

namespace opvet {

/// How the last words start of a worker that needs more memory than it may have.
inline constexpr std::string_view kOutOfMemory = "it ran into a worker's memory limit";

/// The same, if the operator was not running, or if opvet's copies of a call had left it too little.
inline constexpr std::string_view kOutOfOwnMemory = "opvet's own work ran into the --memory-limit";

/// Makes a hung worker note where it is, and die.
inline constexpr int kTimeoutSignal = SIGXCPU;

/// Covers fatal signals, a stack overflow among them, `exit` and `std::terminate`.
void log_deaths_in(Logbook& logbook, bool in_python);

[[noreturn]] void die(std::string_view last_words);

/// Lets the process allocate this many MiB more than it has.
void limit_memory(std::int64_t mebibytes);

/// A good part of that is in use.
bool memory_is_short();

/// An execution starts, while tensors that are not its own take this many bytes.
void note_memory_held(std::int64_t bytes);

/// Call it when an allocation fails. One absurd request by the operator is an error that it may raise, so
/// then this returns; running out by degrees is fatal.
void die_if_out_of_memory();

}  // namespace opvet
