// opvet.toml: a project's options, so that CI runs a bare `opvet check`. docs/ci.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "cli/options.h"

namespace opvet {

inline constexpr std::string_view kConfigName = "opvet.toml";
inline constexpr int kConfigFormat = 1;

/// The options that a config sets. Throws InputError.
Options parse_config(std::string_view text, const std::string& file);

/// Takes from the config whatever the command line left unsaid. The config is `options.config`, or else the
/// nearest opvet.toml from the working directory up to the repository's root. Throws InputError.
Options with_config(Options options);

/// The text of a config with these options' inputs, for a file in the working directory.
std::string config_text(const Options& options);

}  // namespace opvet
