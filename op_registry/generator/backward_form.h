// A backward operator takes its forward operator's arguments and outputs, and gradients shaped like those
// outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "op_registry/generator/derivation.h"

namespace opvet {

/// What the forward operator may be called; nothing unless this one is named as a backward operator.
std::vector<std::string> forward_names_of(const OperatorInfo& info);

/// Nothing if some argument of `info` can't be accounted for.
std::optional<Derivation> match_backward(const OperatorInfo& info, const OperatorInfo& forward);

}  // namespace opvet
