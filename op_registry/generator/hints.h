// What an operator's error reveals about the call that it wants.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "op_registry/generator/sketch.h"

namespace opvet {

struct Hints {
  std::vector<std::size_t> arguments;  ///< Those that the error names.
  std::vector<std::int64_t> integers;
  std::vector<double> floats;
  std::vector<std::int64_t> ranks;
  std::vector<Shape> shapes;  ///< From `[2, 3]` and `(N, C, 4)`; a size given by name is -1.
  std::vector<Dtype> dtypes;
  std::vector<Layout> layouts;
  std::vector<Filling> fills;
  std::vector<std::string> choices;

  bool about_rank = false;
  bool about_size = false;
  bool about_dtype = false;
  bool about_length = false;
  bool about_absence = false;
  bool about_range = false;
  bool about_string = false;
  bool about_strides = false;
  bool about_boxes = false;
};

/// `sketch` is the call that was rejected.
Hints read_hints(std::string_view error, const Sketch& sketch);

/// The error without what merely echoes the call, so that one check in the operator gives one text.
std::string gist_of(std::string_view error, const Sketch& sketch);

}  // namespace opvet
