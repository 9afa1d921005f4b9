// Strict access to the fields of a JSON object. All of these throw InputError.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "model/call_json.h"

namespace opvet {

/// A short quotation of a value for a message.
std::string quote(const Json& json);

/// `json` must be an object with no other keys than these. `what` names it: "a tensor".
void expect_object(const Json& json, std::string_view what, std::initializer_list<std::string_view> keys);

/// Null if the key is absent or its value is null.
const Json* find_field(const Json& object, std::string_view key);
const Json& required_field(const Json& object, std::string_view key, std::string_view what);

const std::string& as_string(const Json& json, std::string_view key);
bool as_bool(const Json& json, std::string_view key);
std::int64_t as_integer(const Json& json, std::string_view key);

}  // namespace opvet
