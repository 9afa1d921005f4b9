// AddressSanitizer, when a checked library is built with it. Without its runtime these do nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opvet {

/// The runtime must come first in a process. So if one of the libraries needs it and it is not there, this
/// starts the program again with it preloaded, and does not return. Throws InputError if that fails.
void preload_sanitizer_for(const std::vector<std::string>& libraries);

/// `handler` gets the gist of a report, while the faulty code is still on the stack.
void on_sanitizer_report(void (*handler)(std::string_view gist));

/// The bytes to allow for freed memory, which the runtime holds back to see any later use.
std::int64_t sanitizers_own_memory();

/// Any access to this memory from instrumented code is reported, until it is allowed again.
void forbid_access(const void* memory, std::size_t bytes);
void allow_access(const void* memory, std::size_t bytes);

}  // namespace opvet
