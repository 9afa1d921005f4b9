// Giving a call's values other dtypes, in a way that keeps as many of the operator's preconditions
// as it can.
#pragma once

#include <string_view>

#include "model/value.h"

namespace opvet {

inline constexpr double kDoubleEpsilon = 0x1p-52;
inline constexpr double kSingleEpsilon = 0x1p-23;
inline constexpr double kHalfEpsilon = 0x1p-10;
inline constexpr double kBFloat16Epsilon = 0x1p-7;

/// Whether an integer or bool tensor of this name holds positions or a mask, not data.
bool is_index_name(std::string_view name);

/// Fractions round away from zero and unsigned dtypes get magnitudes, so a divisor stays non-zero.
void retype(TensorValue& tensor, Dtype dtype);

/// Makes a number, or each in a list, a Python bool, int, float or complex, according to the dtype's kind.
void retype_numbers(Value& value, Dtype dtype);

/// The values with every floating tensor and dtype argument in `real`, and the complex ones in its complex
/// type.
std::vector<Value> in_precision(std::vector<Value> values, Dtype real);

}  // namespace opvet
