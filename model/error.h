#pragma once

#include <stdexcept>
#include <string>

#include "model/call.h"

namespace opvet {

/// The tool cannot do its job with what it was given. The message is for the user; the exit status is 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause) : std::runtime_error(cause) {}
  InputError(const FileLine& where, const std::string& cause)
      : std::runtime_error(where.file + ":" + std::to_string(where.line) + ": " + cause) {}
};

}  // namespace opvet
