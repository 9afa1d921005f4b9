#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

inline constexpr int kMostJobs = 1024;
inline constexpr double kShortestTimeout = 0.001;
inline constexpr double kLongestTimeout = 1e6;
inline constexpr std::int64_t kLeastMemory = 64;
inline constexpr std::int64_t kMostMemory = 1 << 24;
inline constexpr std::array<std::string_view, 2> kDenyLevels = {"errors", "warnings"};

/// What the command line and the config said. An absent value takes its default.
struct Options {
  std::string command;
  std::vector<std::string> patterns;
  std::vector<std::string> libraries;
  std::vector<std::string> imports;
  std::vector<std::string> calls_files;
  bool calls_are_the_configs = false;  ///< They are then meant to cover all that is loaded.
  std::vector<std::string> specs;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  bool no_variants = false;
  std::optional<std::string> device;
  std::optional<std::uint64_t> seed;
  std::optional<int> jobs;
  std::optional<double> timeout;
  std::optional<std::int64_t> memory_limit;
  Shard shard;
  std::string config;
  bool no_config = false;
  std::string baseline;
  bool update_baseline = false;
  bool new_only = false;
  std::optional<std::string> deny;
  Gate gate;  ///< What `baseline` and `deny` come to. The file is read once, as it may be a pipe.
  std::string json;
  std::string html;
  std::string junit;
  std::string sarif;
  bool verbose = false;
  std::int64_t cases = 0;  ///< For `fuzz`, as are the next three.
  double time = 0;
  std::string corpus = ".opvet/corpus";
  bool no_corpus = false;
  std::vector<std::string> reports;  ///< For `report`.
  std::string rule;                  ///< For `explain`.
  bool triton_interpreter = false;
  std::string reproducers;
  std::vector<std::string> checks;
};

}  // namespace opvet
