#include "model/json_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "model/error.h"
#include "model/text.h"

namespace opvet {

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string quote(const Json& json) {
  constexpr std::size_t kLongest = 60;
  const std::string text = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= kLongest ? text : fmt::format("{}...", std::string_view(text).substr(0, kLongest));
}

void expect_object(const Json& json, std::string_view what, std::initializer_list<std::string_view> keys) {
  if (!json.is_object()) throw InputError(fmt::format("{} must be an object, not {}", what, quote(json)));
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (std::ranges::find(keys, item.key()) != keys.end()) continue;
    throw InputError(fmt::format("unknown key '{}' in {}{}", first_line(item.key()), what,
                                 did_you_mean(item.key(), {keys.begin(), keys.end()})));
  }
}

const Json* find_field(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json& required_field(const Json& object, std::string_view key, std::string_view what) {
  const Json* field = find_field(object, key);
  if (field == nullptr) throw InputError(fmt::format("{} needs the key '{}'", what, key));
  return *field;
}

const std::string& as_string(const Json& json, std::string_view key) {
  if (!json.is_string()) throw InputError(fmt::format("'{}' must be a string, not {}", key, quote(json)));
  return json.get_ref<const std::string&>();
}

bool as_bool(const Json& json, std::string_view key) {
  if (!json.is_boolean())
    throw InputError(fmt::format("'{}' must be true or false, not {}", key, quote(json)));
  return json.get<bool>();
}

std::int64_t as_integer(const Json& json, std::string_view key) {
  constexpr double kLargestExact = 0x1p53;
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (json.is_number_float()) {
    const auto value = json.get<double>();
    if (value == std::trunc(value) && std::abs(value) <= kLargestExact)
      return static_cast<std::int64_t>(value);
  } else if (json.is_number_integer() &&
             (!json.is_number_unsigned() || json.get<std::uint64_t>() <= kLargest)) {
    return json.get<std::int64_t>();
  }
  throw InputError(fmt::format("'{}' takes integers that fit int64, not {}", key, quote(json)));
}

}  // namespace opvet
