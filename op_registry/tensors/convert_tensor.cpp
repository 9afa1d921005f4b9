#include <ATen/EmptyTensor.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <c10/core/CPUAllocator.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/error.h"
#include "model/limits.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using c10::ScalarType;

/// In the order of Dtype.
constexpr auto kScalarTypes = std::to_array<ScalarType>({ScalarType::Bool,
                                                         ScalarType::Byte,
                                                         ScalarType::Char,
                                                         ScalarType::Short,
                                                         ScalarType::Int,
                                                         ScalarType::Long,
                                                         ScalarType::UInt16,
                                                         ScalarType::UInt32,
                                                         ScalarType::UInt64,
                                                         ScalarType::Half,
                                                         ScalarType::BFloat16,
                                                         ScalarType::Float,
                                                         ScalarType::Double,
                                                         ScalarType::ComplexHalf,
                                                         ScalarType::ComplexFloat,
                                                         ScalarType::ComplexDouble,
                                                         ScalarType::Float8_e4m3fn,
                                                         ScalarType::Float8_e5m2,
                                                         ScalarType::Float8_e4m3fnuz,
                                                         ScalarType::Float8_e5m2fnuz,
                                                         ScalarType::Float8_e8m0fnu,
                                                         ScalarType::QInt8,
                                                         ScalarType::QUInt8,
                                                         ScalarType::QInt32,
                                                         ScalarType::QUInt4x2,
                                                         ScalarType::QUInt2x4,
                                                         ScalarType::Float4_e2m1fn_x2,
                                                         ScalarType::Bits1x8,
                                                         ScalarType::Bits2x4,
                                                         ScalarType::Bits4x2,
                                                         ScalarType::Bits8,
                                                         ScalarType::Bits16,
                                                         ScalarType::UInt1,
                                                         ScalarType::UInt2,
                                                         ScalarType::UInt3,
                                                         ScalarType::UInt4,
                                                         ScalarType::UInt5,
                                                         ScalarType::UInt6,
                                                         ScalarType::UInt7,
                                                         ScalarType::Int1,
                                                         ScalarType::Int2,
                                                         ScalarType::Int3,
                                                         ScalarType::Int4,
                                                         ScalarType::Int5,
                                                         ScalarType::Int6,
                                                         ScalarType::Int7});

/// Calls `use` with a value of the C++ type of the dtype's real numbers.
template <class F>
void with_part_type(Dtype dtype, const F& use) {
  if (kind_of(dtype) == DtypeKind::Packed) dtype = size_of(dtype) == 1 ? Dtype::UInt8 : Dtype::UInt16;
  switch (dtype) {
    case Dtype::Bool:
    case Dtype::UInt8: use(std::uint8_t{}); break;
    case Dtype::Int8: use(std::int8_t{}); break;
    case Dtype::Int16: use(std::int16_t{}); break;
    case Dtype::Int32: use(std::int32_t{}); break;
    case Dtype::Int64:
    case Dtype::UInt64: use(std::int64_t{}); break;
    case Dtype::UInt16: use(std::uint16_t{}); break;
    case Dtype::UInt32: use(std::uint32_t{}); break;
    case Dtype::Float16:
    case Dtype::Complex32: use(c10::Half{}); break;
    case Dtype::BFloat16: use(c10::BFloat16{}); break;
    case Dtype::Float64:
    case Dtype::Complex128: use(double{}); break;
    case Dtype::Float8E4M3FN: use(c10::Float8_e4m3fn{}); break;
    case Dtype::Float8E5M2: use(c10::Float8_e5m2{}); break;
    case Dtype::Float8E4M3FNUZ: use(c10::Float8_e4m3fnuz{}); break;
    case Dtype::Float8E5M2FNUZ: use(c10::Float8_e5m2fnuz{}); break;
    case Dtype::Float8E8M0FNU: use(c10::Float8_e8m0fnu{}); break;
    default: use(float{});
  }
}

/// Calls `visit(index, position, negated)` for each real number of the tensor: its index in the logical data,
/// its position in the storage, and whether the conj and neg bits flip its sign.
template <class F>
void for_each_part(const TensorValue& value, const Shape& strides, const F& visit) {
  const std::size_t parts = kind_of(value.dtype) == DtypeKind::Complex ? 2 : 1;
  const auto count = static_cast<std::size_t>(element_count(value.shape));
  Shape index(value.shape.size());
  std::int64_t position = value.offset;
  for (std::size_t element = 0; element < count; ++element) {
    for (std::size_t part = 0; part < parts; ++part) {
      visit((element * parts) + part, (static_cast<std::size_t>(position) * parts) + part,
            value.neg != (value.conj && part == 1));
    }
    for (std::size_t d = index.size(); d-- > 0;) {
      position += strides[d];
      if (++index[d] < value.shape[d]) break;
      position -= strides[d] * std::exchange(index[d], 0);
    }
  }
}

template <class To, class From>
To narrow(From value, bool negated) {
  if constexpr (std::is_integral_v<From>) {
    const auto bits = static_cast<std::uint64_t>(value);
    return static_cast<To>(negated ? 0 - bits : bits);
  } else {
    using Via = std::conditional_t<std::is_same_v<To, double>, double, float>;
    return To(static_cast<Via>(negated ? -value : value));
  }
}

template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

at::Tensor to_strided(const TensorValue& value, c10::Storage storage) {
  if (!storage)
    storage =
        make_storage(static_cast<std::size_t>(storage_extent(value)) * size_of(value.dtype), value.dtype);
  const Shape strides = value.strides ? *value.strides : contiguous_strides(value.shape);
  with_part_type(value.dtype, [&]<class T>(T /*type*/) {
    const auto* data = value.data ? std::get_if<std::vector<Wide<T>>>(&*value.data) : nullptr;
    const std::size_t needed =
        static_cast<std::size_t>(element_count(value.shape)) * (size_of(value.dtype) / sizeof(T));
    if (data == nullptr || data->size() != needed)
      throw InputError(fmt::format("the data does not fit {}", describe(value)));
    auto* memory = static_cast<T*>(storage.mutable_data());
    for_each_part(value, strides, [&](std::size_t index, std::size_t position, bool negated) {
      memory[position] = narrow<T>((*data)[index], negated);
    });
  });
  at::Tensor tensor =
      at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU),
                                               c10::scalarTypeToTypeMeta(to_torch(value.dtype)));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(value.shape, strides, value.offset);
  tensor._set_conj(value.conj);
  tensor._set_neg(value.neg);
  return tensor;
}

/// On a CPU that lacks the dtype, oneDNN throws an exception of its own.
at::Tensor in_mkldnn(const at::Tensor& dense) {
  try {
    return dense.to_mkldnn();
  } catch (const std::exception& error) {
    TORCH_CHECK(false, error.what());
  }
}

at::Tensor to_layout(const at::Tensor& dense, Layout layout) {
  switch (layout) {
    case Layout::Strided: return dense;
    case Layout::SparseCoo: return dense.to_sparse();
    case Layout::SparseCsr: return dense.to_sparse_csr();
    case Layout::SparseCsc: return dense.to_sparse_csc();
    case Layout::SparseBsr: return dense.to_sparse_bsr({1, 1});
    case Layout::SparseBsc: return dense.to_sparse_bsc({1, 1});
    case Layout::Mkldnn: return in_mkldnn(dense);
    default: throw InputError("a call cannot describe a jagged tensor");
  }
}

/// `value` has the tensor's metadata. The tensor is strided and on the CPU.
Elements read_elements(const at::Tensor& tensor, const TensorValue& value) {
  Elements elements;
  with_part_type(value.dtype, [&]<class T>(T /*type*/) {
    auto& data = elements.emplace<std::vector<Wide<T>>>(static_cast<std::size_t>(tensor.numel()) *
                                                        (size_of(value.dtype) / sizeof(T)));
    const auto* memory = static_cast<const T*>(tensor.storage().data());
    if (memory == nullptr) return;  // A ZeroTensor.
    for_each_part(value, tensor.strides().vec(), [&](std::size_t index, std::size_t position, bool negated) {
      data[index] = narrow<Wide<T>>(static_cast<Wide<T>>(memory[position]), negated);
      if (value.dtype == Dtype::Bool) data[index] = data[index] != 0 ? 1 : 0;
    });
  });
  return elements;
}

}  // namespace

c10::ScalarType to_torch(Dtype dtype) { return kScalarTypes.at(static_cast<std::size_t>(dtype)); }

std::optional<Dtype> from_torch(c10::ScalarType type) {
  const auto* const found = std::ranges::find(kScalarTypes, type);
  if (found == kScalarTypes.end()) return std::nullopt;
  return static_cast<Dtype>(found - kScalarTypes.begin());
}

std::string dtype_name(c10::ScalarType type) {
  const auto dtype = from_torch(type);
  return std::string(dtype ? name_of(*dtype) : c10::toString(type));
}

c10::Storage make_storage(std::size_t bytes, Dtype dtype) {
  c10::Storage storage(c10::Storage::use_byte_size_t{}, static_cast<std::int64_t>(bytes),
                       c10::GetCPUAllocator(), /*resizable=*/true);
  // A kernel that ignores strides reads this filler. As an index it must be harmless, and as a value
  // noticeable.
  with_part_type(dtype, [&]<class T>(T /*type*/) {
    std::fill_n(static_cast<T*>(storage.mutable_data()), bytes / sizeof(T),
                std::is_integral_v<T> ? T(0) : T(7));
  });
  return storage;
}

at::Tensor to_tensor(const TensorValue& value, const c10::Storage& storage) {
  if (kind_of(value.dtype) != DtypeKind::Quantized)
    return to_layout(to_strided(value, storage), value.layout);
  return at::quantize_per_tensor(to_strided(with_dtype(value, Dtype::Float32), {}), kQuantizedScale, 0,
                                 to_torch(value.dtype));
}

TensorValue from_tensor(const at::Tensor& tensor, bool with_data) {
  const auto dtype = from_torch(tensor.scalar_type());
  if (!dtype)
    throw InputError("a call cannot describe a tensor of dtype " + dtype_name(tensor.scalar_type()));
  if (tensor.is_nested()) throw InputError("a call cannot describe a nested tensor");
  TensorValue value{*dtype, tensor.sizes().vec()};
  value.requires_grad = tensor.requires_grad();
  value.layout = from_torch(tensor.layout());
  const bool strided = value.layout == Layout::Strided && !tensor.is_quantized();
  if (strided) {
    if (tensor.strides() != c10::IntArrayRef(contiguous_strides(value.shape)))
      value.strides = tensor.strides().vec();
    value.offset = tensor.storage_offset();
    value.conj = tensor.is_conj();
    value.neg = tensor.is_neg();
  }
  if (!with_data) return value;
  if (tensor.is_meta()) throw InputError("a tensor on the meta device has no data");
  if (tensor.numel() > kMaxElements)
    throw InputError(fmt::format("{} is over the limit of {} elements", describe(value), kMaxElements));
  if (strided && tensor.is_cpu()) {
    value.data = read_elements(tensor, value);
  } else {
    const at::Tensor detached = tensor.detach().cpu();
    value.data = from_tensor(tensor.is_quantized() ? detached.dequantize() : detached.to_dense()).data;
  }
  return value;
}

}  // namespace opvet
