// Reading users' text files, and helping with their typing mistakes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opvet {

/// The file as UTF-8, without a byte-order mark; UTF-16 with one is converted. Throws InputError.
std::string read_text_file(const std::string& path);

/// `; did you mean 'x'?` for the nearest candidate, or nothing if none is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

std::string_view trim(std::string_view text);

/// ASCII letters only, whatever locale Python has set.
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
std::string lower_case(std::string_view text);

/// Whether the text holds one of the phrases, which are in lower case, in any case.
bool mentions(std::string_view text, const std::vector<std::string_view>& phrases);

bool has(const std::vector<std::string>& names, std::string_view name);

/// `float32` from ` torch.float32`.
std::string_view without_torch_prefix(std::string_view text);

/// The first line of an error's text, cut to a length that suits a message.
std::string first_line(std::string_view text);

}  // namespace opvet
