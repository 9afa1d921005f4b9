// The first draft of a spec, for `opvet init`.
#pragma once

#include <string>
#include <vector>

#include "model/call.h"
#include "op_registry/executor.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// What a spec file starts with.
std::string draft_spec_header();

/// One `[[operator]]` entry whose calls resemble `accepted`. Its arguments are commented out unless one of
/// those is a given call. With `executor` the draft is tried, and is also commented out if the operator
/// objects to its calls. The header and any number of entries make a file that loads.
std::string draft_spec(const OperatorInfo& info, const std::vector<Call>& accepted,
                       Executor* executor = nullptr);

}  // namespace opvet
