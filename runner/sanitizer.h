// AddressSanitizer, when a checked library is built with it. Without its runtime these do nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace opvet {

/// The runtime must come first in a process. So if one of the libraries needs it and it is not there, this
/// starts the program again with it preloaded, and does not return. Throws InputError if that fails.
void preload_sanitizer_for(const std::vector<std::string>& libraries);

/// `handler` gets the gist of a report, while the faulty code is still on the stack.
void on_sanitizer_report(void (*handler)(std::string_view gist));

/// Any access to this memory from instrumented code is reported, until it is allowed again.
void forbid_access(const void* memory, std::size_t bytes);
void allow_access(const void* memory, std::size_t bytes);

}  // namespace opvet
