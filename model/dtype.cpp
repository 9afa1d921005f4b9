#include "model/dtype.h"

#include <algorithm>
#include <array>

#include "model/text.h"

namespace opvet {
namespace {

struct Row {
  Dtype dtype;
  std::string_view name;
  DtypeKind kind;
  std::size_t size;
  std::string_view alias;
};

constexpr auto kRows = std::to_array<Row>({
    {Dtype::Bool, "bool", DtypeKind::Bool, 1},
    {Dtype::UInt8, "uint8", DtypeKind::Integer, 1},
    {Dtype::Int8, "int8", DtypeKind::Integer, 1},
    {Dtype::Int16, "int16", DtypeKind::Integer, 2, "short"},
    {Dtype::Int32, "int32", DtypeKind::Integer, 4, "int"},
    {Dtype::Int64, "int64", DtypeKind::Integer, 8, "long"},
    {Dtype::UInt16, "uint16", DtypeKind::Integer, 2},
    {Dtype::UInt32, "uint32", DtypeKind::Integer, 4},
    {Dtype::UInt64, "uint64", DtypeKind::Integer, 8},
    {Dtype::Float16, "float16", DtypeKind::Floating, 2, "half"},
    {Dtype::BFloat16, "bfloat16", DtypeKind::Floating, 2},
    {Dtype::Float32, "float32", DtypeKind::Floating, 4, "float"},
    {Dtype::Float64, "float64", DtypeKind::Floating, 8, "double"},
    {Dtype::Complex32, "complex32", DtypeKind::Complex, 4, "chalf"},
    {Dtype::Complex64, "complex64", DtypeKind::Complex, 8, "cfloat"},
    {Dtype::Complex128, "complex128", DtypeKind::Complex, 16, "cdouble"},
    {Dtype::Float8E4M3FN, "float8_e4m3fn", DtypeKind::Floating, 1},
    {Dtype::Float8E5M2, "float8_e5m2", DtypeKind::Floating, 1},
    {Dtype::Float8E4M3FNUZ, "float8_e4m3fnuz", DtypeKind::Floating, 1},
    {Dtype::Float8E5M2FNUZ, "float8_e5m2fnuz", DtypeKind::Floating, 1},
    {Dtype::Float8E8M0FNU, "float8_e8m0fnu", DtypeKind::Floating, 1},
    {Dtype::QInt8, "qint8", DtypeKind::Quantized, 1},
    {Dtype::QUInt8, "quint8", DtypeKind::Quantized, 1},
    {Dtype::QInt32, "qint32", DtypeKind::Quantized, 4},
    {Dtype::QUInt4x2, "quint4x2", DtypeKind::Quantized, 1},
    {Dtype::QUInt2x4, "quint2x4", DtypeKind::Quantized, 1},
    {Dtype::Float4E2M1FNx2, "float4_e2m1fn_x2", DtypeKind::Packed, 1},
    {Dtype::Bits1x8, "bits1x8", DtypeKind::Packed, 1},
    {Dtype::Bits2x4, "bits2x4", DtypeKind::Packed, 1},
    {Dtype::Bits4x2, "bits4x2", DtypeKind::Packed, 1},
    {Dtype::Bits8, "bits8", DtypeKind::Packed, 1},
    {Dtype::Bits16, "bits16", DtypeKind::Packed, 2},
    {Dtype::UInt1, "uint1", DtypeKind::Packed, 1},
    {Dtype::UInt2, "uint2", DtypeKind::Packed, 1},
    {Dtype::UInt3, "uint3", DtypeKind::Packed, 1},
    {Dtype::UInt4, "uint4", DtypeKind::Packed, 1},
    {Dtype::UInt5, "uint5", DtypeKind::Packed, 1},
    {Dtype::UInt6, "uint6", DtypeKind::Packed, 1},
    {Dtype::UInt7, "uint7", DtypeKind::Packed, 1},
    {Dtype::Int1, "int1", DtypeKind::Packed, 1},
    {Dtype::Int2, "int2", DtypeKind::Packed, 1},
    {Dtype::Int3, "int3", DtypeKind::Packed, 1},
    {Dtype::Int4, "int4", DtypeKind::Packed, 1},
    {Dtype::Int5, "int5", DtypeKind::Packed, 1},
    {Dtype::Int6, "int6", DtypeKind::Packed, 1},
    {Dtype::Int7, "int7", DtypeKind::Packed, 1},
});

constexpr auto kAll = [] {
  std::array<Dtype, kRows.size()> all{};
  std::ranges::transform(kRows, all.begin(), &Row::dtype);
  return all;
}();
static_assert(std::ranges::is_sorted(kAll) && static_cast<std::size_t>(kAll.back()) + 1 == kAll.size());

const Row& row(Dtype dtype) { return kRows.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::span<const Dtype> all_dtypes() { return kAll; }
std::string_view name_of(Dtype dtype) { return row(dtype).name; }
DtypeKind kind_of(Dtype dtype) { return row(dtype).kind; }
std::size_t size_of(Dtype dtype) { return row(dtype).size; }

bool is_inexact(Dtype dtype) {
  return kind_of(dtype) == DtypeKind::Floating || kind_of(dtype) == DtypeKind::Complex;
}

bool is_encoded(Dtype dtype) {
  return kind_of(dtype) == DtypeKind::Quantized || kind_of(dtype) == DtypeKind::Packed;
}

std::optional<Dtype> parse_dtype(std::string_view text) {
  text = without_torch_prefix(text);
  for (const Row& candidate : kRows) {
    if (text == candidate.name || (!text.empty() && text == candidate.alias)) return candidate.dtype;
  }
  return std::nullopt;
}

}  // namespace opvet
