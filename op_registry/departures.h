// How one call of an operator departs from another.
#pragma once

#include <vector>

#include "op_registry/operator_info.h"

namespace opvet {

/// Beyond this, or below its inverse, a square hardly fits single precision.
inline constexpr double kNearOverflow = 0x1p60;
/// In half precision, squares overflow much sooner.
inline constexpr double kNearFloat16Overflow = 0x1p8;

/// Whether a number is above `limit` or below its inverse. Zero, NaN and the infinities have no scale.
bool is_beyond(double number, double limit);

/// What differs in the bound values `to` from those `from`.
Invented departures(const OperatorInfo& info, const std::vector<Value>& from, const std::vector<Value>& to);

/// The generated call, with a record of what is unusual in it beside `typical`, the bound values of the
/// operator's plainest one.
Call with_unusual_marked(const OperatorInfo& info, const std::vector<Value>& typical, Call call);

/// Whether its floating and complex tensors have several dtypes.
bool mixes_dtypes(const std::vector<Value>& values);

}  // namespace opvet
