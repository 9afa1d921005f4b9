// A call's arguments as source code. ATen's C++ and Python methods have the same names, so the two languages
// differ only in their literals.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/call.h"

namespace opvet {

enum class Language : std::uint8_t { Cpp, Python };

struct CallCode {
  std::vector<std::string> statements;                      ///< They make the tensors.
  std::vector<std::string> args;                            ///< Expressions.
  std::vector<std::pair<std::string, std::string>> kwargs;  ///< A quoted name and an expression.
};

/// Tensors without data get values drawn from `seed`.
CallCode code_of(const Call& call, Language language, std::uint64_t seed);

/// An expression for a value that holds no tensor.
std::string literal_of(const Value& value, Language language);

}  // namespace opvet
