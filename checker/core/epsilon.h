#pragma once

namespace opvet {

inline constexpr double kDoubleEpsilon = 0x1p-52;
inline constexpr double kSingleEpsilon = 0x1p-23;

}  // namespace opvet
