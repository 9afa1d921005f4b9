#include "model/toml_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/error.h"
#include "model/text.h"

namespace opvet {
namespace {

FileLine start_of(const toml::source_region& region, const std::string& file) {
  return {file, std::max(1, static_cast<int>(region.begin.line))};
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(start_of(error.source(), file), std::string(error.description()));
  }
}

FileLine place_of(const toml::node& node, const std::string& file) { return start_of(node.source(), file); }

void refuse_other_keys(const toml::table& table, const std::vector<std::string>& keys,
                       const std::string& file) {
  for (const auto& [key, node] : table) {
    if (std::ranges::count(keys, key.str()) != 0) continue;
    std::string hint = did_you_mean(key.str(), keys);
    if (hint.empty()) hint = fmt::format("; the keys here are {}", fmt::join(keys, ", "));
    throw InputError(place_of(node, file), fmt::format("unknown key '{}'{}", first_line(key.str()), hint));
  }
}

}  // namespace opvet
