#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/call.h"

namespace opvet {

struct FiledCall {
  Call call;
  FileLine where;
};

/// Reads JSON Lines, pretty-printed objects or one array of calls. Throws InputError as `file:line: cause`.
std::vector<FiledCall> parse_calls(std::string_view text, const std::string& file);
std::vector<FiledCall> read_calls_file(const std::string& path);

}  // namespace opvet
