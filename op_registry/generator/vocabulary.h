// The only strings that a guessed call holds: a fixed vocabulary, and plain words from the operator's errors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opvet {

/// A string that no operator knows, which makes it list those that it does.
inline constexpr std::string_view kUnknownWord = "unknown";

/// The whole vocabulary, with the words that suit an argument of this name first.
std::vector<std::string> vocabulary_for(std::string_view argument);

/// The words of an error that may be choices, quoted ones first. None is part of a path or an address.
std::vector<std::string> stated_choices(std::string_view error);

}  // namespace opvet
