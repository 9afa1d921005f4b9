// Between a call's args and kwargs and its bound form: one value for each argument of the schema.
#pragma once

#include <string>
#include <vector>

#include "model/call.h"
#include "op_registry/operator_info.h"

namespace opvet {

/// Binds as Python's `torch.ops` does: defaults fill in, one int stands for an `int[N]`, `"nan"` is a float
/// where a number is due. A number given for a Tensor stays a number. Throws InputError without a position.
std::vector<Value> bind_call(const OperatorInfo& info, const Call& call);

/// The call with these bound values. Trailing and keyword-only arguments at their defaults are left out.
Call make_call(const OperatorInfo& info, std::vector<Value> values, Origin origin, Context context = {});

/// `mylib::smooth(x: float32[2,3], width=2)`
std::string describe_call(const OperatorInfo& info, const Call& call);

}  // namespace opvet
