#include "cli/config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "model/call_json.h"
#include "model/error.h"
#include "model/text.h"
#include "model/toml_text.h"
#include "reports/source_files.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

/// toml++ recurses over nested keys, which this bounds.
constexpr std::size_t kLargestConfig = std::size_t{1} << 16;

class Reader {
 public:
  Reader(const toml::table& table, std::string file) : table_(table), file_(std::move(file)) {}

  template <class T>
  std::optional<T> number(std::string_view key, T low, T high) {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    const std::optional<T> value = node->is_number() ? number_in<T>(*node) : std::nullopt;
    if (value && *value >= low && *value <= high) return value;
    fail(*node, low == high ? fmt::format("this opvet reads configs with {} = {}", key, low)
                            : fmt::format("'{}' must be a number from {} to {}", key, low, high));
  }

  std::optional<std::string> text(std::string_view key) {
    const toml::node* node = find(key);
    return node == nullptr ? std::nullopt : std::optional(string_at(*node, key));
  }

  bool flag(std::string_view key) {
    const toml::node* node = find(key);
    if (node != nullptr && !node->is_boolean()) fail(*node, fmt::format("'{}' must be true or false", key));
    return node != nullptr && node->value_or(false);
  }

  /// One string stands for a list of one.
  std::vector<std::string> texts(std::string_view key) {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {string_at(*node, key)};
    std::vector<std::string> values;
    for (const toml::node& element : *node->as_array()) values.push_back(string_at(element, key));
    return values;
  }

  /// Paths start at the config's folder.
  std::string path(const std::string& text) const { return (fs::path(file_).parent_path() / text).string(); }

  std::vector<std::string> paths(std::string_view key) {
    std::vector<std::string> values = texts(key);
    for (std::string& value : values) value = path(value);
    return values;
  }

  std::vector<std::string> rules(std::string_view key) {
    std::vector<std::string> names = texts(key);
    try {
      RuleSet::parse(names);
    } catch (const InputError& error) {
      fail(key, error.what());
    }
    return names;
  }

  /// Those that were asked for.
  const std::vector<std::string>& keys() const { return keys_; }

  [[noreturn]] void fail(std::string_view key, const std::string& cause) const {
    fail(*table_.get(key), cause);
  }

 private:
  [[noreturn]] void fail(const toml::node& node, const std::string& cause) const {
    throw InputError(place_of(node, file_), cause);
  }

  const toml::node* find(std::string_view key) {
    keys_.emplace_back(key);
    return table_.get(key);
  }

  std::string string_at(const toml::node& node, std::string_view key) const {
    const std::string_view value = trim(node.value_or(std::string_view()));
    if (value.empty()) fail(node, fmt::format("'{}' takes text in quotes, which is not empty", key));
    return std::string(value);
  }

  const toml::table& table_;
  std::string file_;
  std::vector<std::string> keys_;
};

std::string nearest_config() {
  std::error_code error;
  const fs::path root = repository_root();
  fs::path upward;
  for (fs::path folder = fs::current_path(error); !folder.empty();
       folder = folder.parent_path(), upward /= "..") {
    if (fs::exists(folder / kConfigName, error)) return (upward / kConfigName).string();
    if (folder == root) break;
  }
  return {};
}

template <class T>
void fall_back(T& value, T& fallback) {
  if (value == T{}) value = std::move(fallback);
}

}  // namespace

Options parse_config(std::string_view text, const std::string& file) {
  if (text.size() > kLargestConfig)
    throw InputError({file, 1}, fmt::format("the config is over the limit of {} KiB", kLargestConfig >> 10));
  const toml::table table = parse_toml(text, file);
  Reader reader(table, file);
  reader.number("format", kConfigFormat, kConfigFormat);
  Options config;
  config.libraries = reader.paths("libraries");
  config.imports = reader.texts("imports");
  config.specs = reader.paths("specs");
  config.calls_files = reader.paths("calls");
  config.patterns = reader.texts("patterns");
  config.select = reader.rules("select");
  config.ignore = reader.rules("ignore");
  if (const auto baseline = reader.text("baseline")) config.baseline = reader.path(*baseline);
  config.deny = reader.text("deny");
  if (config.deny && std::ranges::count(kDenyLevels, *config.deny) == 0) {
    reader.fail("deny", fmt::format("'deny' takes {}", fmt::join(kDenyLevels, " or ")));
  }
  config.device = reader.text("device");
  config.triton_interpreter = reader.flag("triton_interpreter");
  config.seed = reader.number<std::int64_t>("seed", 0, std::numeric_limits<std::int64_t>::max());
  config.jobs = reader.number("jobs", 1, kMostJobs);
  config.timeout = reader.number("timeout", kShortestTimeout, kLongestTimeout);
  config.memory_limit = reader.number("memory_limit", kLeastMemory, kMostMemory);
  refuse_other_keys(table, reader.keys(), file);
  return config;
}

Options with_config(Options options) {
  if (options.config.empty() && !options.no_config) options.config = nearest_config();
  if (options.config.empty()) return options;
  Options config = parse_config(read_text_file(options.config), options.config);
  // The config's choice of operators is about its own libraries, and its `ignore` about its own `select`.
  if (options.libraries.empty() && options.imports.empty()) {
    if (options.calls_files.empty()) fall_back(options.patterns, config.patterns);
    options.calls_are_the_configs = options.calls_files.empty() && !config.calls_files.empty();
    fall_back(options.calls_files, config.calls_files);
    options.libraries = std::move(config.libraries);
    options.imports = std::move(config.imports);
  }
  if (options.select.empty()) fall_back(options.ignore, config.ignore);
  fall_back(options.select, config.select);
  fall_back(options.specs, config.specs);
  fall_back(options.baseline, config.baseline);
  fall_back(options.deny, config.deny);
  // The config's interpreter and a device on the command line exclude each other, and the reverse.
  const bool asks_for_interpreter = options.triton_interpreter;
  if (!options.device || options.device == "cpu")
    fall_back(options.triton_interpreter, config.triton_interpreter);
  if (!asks_for_interpreter) fall_back(options.device, config.device);
  fall_back(options.seed, config.seed);
  fall_back(options.jobs, config.jobs);
  fall_back(options.timeout, config.timeout);
  fall_back(options.memory_limit, config.memory_limit);
  return options;
}

std::string config_text(const Options& options) {
  std::string text = fmt::format(
      "# A bare `opvet check` reads this file. Paths start at its folder.\nformat = {}\n\n", kConfigFormat);
  // TOML spells strings as JSON does.
  const auto list = [&](std::string_view key, std::vector<std::string> values, bool are_paths,
                        std::string_view example = {}) {
    for (std::string& value : values) value = dump(are_paths ? short_path(value) : value);
    if (!values.empty()) text += fmt::format("{} = [{}]\n", key, fmt::join(values, ", "));
    if (values.empty() && !example.empty()) text += fmt::format("# {} = [\"{}\"]\n", key, example);
  };
  list("libraries", options.libraries, true, options.imports.empty() ? "build/libmyops.so" : "");
  list("imports", options.imports, false);
  list("patterns", options.patterns, false);
  list("specs", options.specs, true);
  list("calls", options.calls_files, true);
  if (options.triton_interpreter) text += "triton_interpreter = true\n";
  text += fmt::format("baseline = {}\n\n", dump(options.baseline));
  return text +
         "# select = [\"composite\", \"dtype\"]\n# ignore = [\"meta/missing\"]\n# deny = \"warnings\"\n";
}

}  // namespace opvet
