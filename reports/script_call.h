// The part of a script that is written for its finding: what `scripts/given.pyi` declares.
#pragma once

#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Python statements that load the run's libraries and import its modules, after `import sys, torch`.
std::vector<std::string> loading_lines(const Finding& finding, const Environment& environment);

struct ScriptCall {
  std::vector<std::string> head;  ///< Loading, constants and `call`.
  std::vector<std::string> tensors;
};

/// With the constants among `names`, and the options that `body` passes to `call`.
ScriptCall script_call(const Finding& finding, const Environment& environment,
                       const std::vector<std::string>& names, std::string_view body);

}  // namespace opvet
