// Giving a call's values other dtypes and scales, in a way that keeps as many of the operator's preconditions
// as it can.
#pragma once

#include <string_view>

#include "model/value.h"

namespace opvet {

/// Whether an integer or bool tensor of this name holds positions or a mask, not data.
bool is_index_name(std::string_view name);

/// Fractions round away from zero and unsigned dtypes get magnitudes, so a divisor stays non-zero.
void retype(TensorValue& tensor, Dtype dtype);

/// Makes a number, or each in a list, a Python bool, int, float or complex, according to the dtype's kind.
void retype_numbers(Value& value, Dtype dtype);

/// The values with every floating tensor and dtype argument in `real`, and the complex ones in its complex
/// type.
std::vector<Value> in_precision(std::vector<Value> values, Dtype real);

/// Beyond this, or below its inverse, a square hardly fits single precision.
inline constexpr double kNearOverflow = 0x1p60;

/// The values with each element or float above `limit` or below its inverse made of ordinary size, with its
/// sign. Nothing if there is none.
std::optional<std::vector<Value>> tamed(std::vector<Value> values, double limit);

/// Keeps the first element alone. The tensor is not empty.
void make_zero_dim(TensorValue& tensor);

}  // namespace opvet
