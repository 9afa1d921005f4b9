// The dtypes that a spec can give an argument, read off its expression without drawing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "op_registry/operator_info.h"
#include "op_registry/spec/spec_file.h"

namespace opvet {

/// The members of a group of dtypes, the usual one first; none if the name is no group's.
std::vector<Dtype> dtype_group(std::string_view name);

/// Those of the tensors that the expression can give. Empty if it cannot tell, as for an operator's result.
std::vector<Dtype> possible_dtypes(const OperatorSpec& spec, const Expression& expression);

/// The argument from which this one takes its dtype, through `like(x)` or `x.dtype[N]`; or itself. A shared
/// `let.T` ties nothing: specs write that for brevity, and callers still mix the dtypes.
std::string dtype_source(const OperatorSpec& spec, const OperatorInfo& info, const std::string& name);

}  // namespace opvet
