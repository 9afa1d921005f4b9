// The dtypes that a spec can give an argument, read off its expression without drawing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "op_registry/spec/spec_file.h"

namespace opvet {

/// The members of a group of dtypes, the usual one first; none if the name is no group's.
std::vector<Dtype> dtype_group(std::string_view name);

/// Those of the tensors that the expression can give. Empty if it cannot tell, as for an operator's result.
std::vector<Dtype> possible_dtypes(const OperatorSpec& spec, const Expression& expression);

/// The definition from which this one takes its dtype, through `like(x)`, `x.dtype[N]` or `T[N]`; or itself.
std::string dtype_source(const OperatorSpec& spec, const std::string& name);

}  // namespace opvet
