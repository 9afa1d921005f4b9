#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace opvet {

enum class Dtype : std::uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex32,
  Complex64,
  Complex128,
  Float8E4M3FN,
  Float8E5M2,
  Float8E4M3FNUZ,
  Float8E5M2FNUZ,
  Float8E8M0FNU,
  QInt8,
  QUInt8,
  QInt32,
  QUInt4x2,
  QUInt2x4,
  Float4E2M1FNx2,
  Bits1x8,
  Bits2x4,
  Bits4x2,
  Bits8,
  Bits16,
  UInt1,
  UInt2,
  UInt3,
  UInt4,
  UInt5,
  UInt6,
  UInt7,
  Int1,
  Int2,
  Int3,
  Int4,
  Int5,
  Int6,
  Int7,
};

/// PyTorch has no arithmetic for a Packed dtype, and a call holds its raw bytes.
enum class DtypeKind : std::uint8_t { Bool, Integer, Floating, Complex, Quantized, Packed };

std::span<const Dtype> all_dtypes();
std::string_view name_of(Dtype dtype);
DtypeKind kind_of(Dtype dtype);
std::size_t size_of(Dtype dtype);

/// Floating or complex: the dtypes that can carry a gradient.
bool is_inexact(Dtype dtype);

/// Quantized or packed: its values mean nothing in another dtype or layout.
bool is_encoded(Dtype dtype);

/// Accepts the spellings that PyTorch users type: `float32`, `torch.float32`, `float`, `half`.
std::optional<Dtype> parse_dtype(std::string_view text);

}  // namespace opvet
