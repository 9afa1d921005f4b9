#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opvet {

/// The text as one line of valid UTF-8 that cannot steer a terminal and is legal in XML. Control and
/// direction characters become escapes as in JSON (`\n`, `\u001b`), and stray bytes become `\xff`.
std::string printable(std::string_view text);

/// `1 error`, `2,048 errors`.
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace opvet
