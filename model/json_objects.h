#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/call_json.h"
#include "model/limits.h"

namespace opvet {

using JsonVisitor = std::function<void(const Json& object, const FileLine& where)>;

/// Reads JSON Lines, pretty-printed objects or one array of objects; messages call each a `noun`. Throws
/// InputError as `file:line: cause`, and gives that form to those that `visit` throws.
void for_each_json_object(std::string_view text, const std::string& file, std::string_view noun,
                          const JsonVisitor& visit, std::size_t max_bytes = kMaxCallBytes);

}  // namespace opvet
