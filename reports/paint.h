#pragma once

#include <string>
#include <string_view>

#include "model/rules.h"

namespace opvet {

/// Colours text for a terminal, or leaves it alone.
struct Paint {
  bool on = false;

  std::string bold(std::string_view text) const { return with("1", text); }
  std::string frame(std::string_view text) const { return with("1;34", text); }
  std::string good(std::string_view text) const { return with("1;32", text); }
  std::string graded(Severity severity, std::string_view text) const {
    if (severity == Severity::Error) return with("1;31", text);
    return with(severity == Severity::Warning ? "1;33" : "1;36", text);
  }

 private:
  std::string with(std::string_view code, std::string_view text) const {
    return on ? std::string("\x1b[").append(code).append("m").append(text).append("\x1b[0m")
              : std::string(text);
  }
};

}  // namespace opvet
