#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

/// What the command line said. An absent value takes its default.
struct Options {
  std::string command;
  std::vector<std::string> patterns;
  std::vector<std::string> libraries;
  std::vector<std::string> imports;
  std::vector<std::string> calls_files;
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
  std::string json;
  bool verbose = false;
  std::string rule;  ///< For `explain`.
};

}  // namespace opvet
