#pragma once

#include "op_registry/generator/special_values.h"
#include "op_registry/spec/spec_file.h"

namespace opvet {

/// For each argument, which other values the spec could have drawn as well.
std::vector<Latitude> latitudes_of(const OperatorSpec& spec, const OperatorInfo& info);

}  // namespace opvet
