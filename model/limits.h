// The limits on input. docs/formats.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opvet {

inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 30;
inline constexpr std::size_t kMaxCallBytes = std::size_t{1} << 27;
inline constexpr int kMaxNesting = 64;
inline constexpr std::size_t kMaxRank = 64;

/// Of a tensor, of the storage that its strides and offset span, and of all the tensors of a call.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 26;

/// Of all the arguments and results of a call. docs/scale.md says what is done differently beyond each.
inline constexpr std::int64_t kLargeCall = std::int64_t{1} << 16;
inline constexpr std::int64_t kHugeCall = std::int64_t{1} << 21;

}  // namespace opvet
