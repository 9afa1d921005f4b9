#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.h"

namespace opvet {

struct Excerpt {
  int first_line = 0;
  std::vector<std::string> lines;  ///< Printable. Empty if the file or the line isn't there.
};

/// Quotes source files, reading each once.
class SourceFiles {
 public:
  /// The location's line, with up to `context` lines on either side.
  Excerpt excerpt(const Location& location, int context);

 private:
  std::map<std::string, std::vector<std::string>> lines_;
};

/// `path` relative to `folder`, if it lies within it. Relative paths start at the working directory.
std::optional<std::string> path_within(const std::string& path, const std::string& folder);

/// Relative to the working directory if it lies within it, else as it is.
std::string short_path(const std::string& path);

/// The nearest folder, from the working directory up, that holds `.git`; else the working directory.
std::string repository_root();

/// `csrc/smooth.cpp:41 in SmoothBackward::backward`, or the part of that which is known.
std::string describe(const Location& location);

}  // namespace opvet
