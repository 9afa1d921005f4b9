#include "checker/compare/numbers.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cmath>

#include "checker/variants/retype.h"
#include "model/limits.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

c10::ScalarType widest_like(const at::Tensor& tensor) {
  return tensor.is_complex() ? at::kComplexDouble : at::kDouble;
}

/// Null unless the tensor's memory holds just its values in their order, as this type. That is the usual
/// case, and takes no dispatch.
template <class T>
const T* elements_in_order(const at::Tensor& tensor) {
  const bool is_plain = tensor.scalar_type() == c10::CppTypeToScalarType<T>() && is_dense(tensor) &&
                        tensor.is_contiguous() && !tensor.is_neg() && !tensor._is_zerotensor() &&
                        !tensor.key_set().has(c10::DispatchKey::Python);
  return is_plain ? static_cast<const T*>(tensor.const_data_ptr()) : nullptr;
}

}  // namespace

bool is_low_precision(const at::Tensor& tensor) { return epsilon_of(tensor) > kSingleEpsilon; }

bool is_readable(const at::Tensor& tensor) {
  if (!is_dense(tensor) || !from_torch(tensor.scalar_type()) || tensor.numel() > kMaxElements) return false;
  const TensorValue form = from_tensor(tensor, /*with_data=*/false);
  return tensor.numel() == 0 || tensor._is_zerotensor() ||
         static_cast<std::size_t>(storage_extent(form)) * size_of(form.dtype) <= tensor.storage().nbytes();
}

std::size_t number_count(const at::Tensor& tensor) {
  return static_cast<std::size_t>(tensor.numel()) * (tensor.is_complex() ? 2 : 1);
}

Numbers to_numbers(const at::Tensor& tensor) {
  if (const float* data = elements_in_order<float>(tensor)) return {data, data + tensor.numel()};
  if (const double* data = elements_in_order<double>(tensor)) return {data, data + tensor.numel()};
  at::Tensor plain = tensor.requires_grad() ? tensor.detach() : tensor;
  if (plain.layout() != at::kStrided) plain = plain.to_dense();
  if (plain.numel() == 0 || plain._is_zerotensor()) return Numbers(number_count(plain));
  if (const auto dtype = from_torch(plain.scalar_type()); dtype && kind_of(*dtype) == DtypeKind::Packed)
    plain = plain.view(plain.element_size() == 1 ? at::kByte : at::kUInt16);
  Numbers numbers(number_count(plain));
  at::from_blob(numbers.data(), plain.sizes(), widest_like(plain)).copy_(plain);
  return numbers;
}

Numbers to_numbers(const at::Tensor& tensor, Defined defined) {
  Numbers numbers = to_numbers(defined == Defined::UpToSign ? tensor.detach().abs() : tensor);
  if (defined == Defined::UpToOrder)
    std::ranges::sort(numbers, [](double a, double b) { return std::strong_order(a, b) < 0; });
  return numbers;
}

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && !std::isfinite(b)) || (std::isnan(b) && !std::isfinite(a))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

double largest_of(const Numbers& numbers) {
  double largest = 0;
  for (const double number : numbers)
    largest = std::max(largest, std::isfinite(number) ? std::abs(number) : 0);
  return largest;
}

void set_numbers(const at::Tensor& tensor, std::span<const double> numbers) {
  TORCH_CHECK(numbers.size() == number_count(tensor), "the shape changed between executions");
  if (elements_in_order<double>(tensor) != nullptr) {
    std::ranges::copy(numbers, static_cast<double*>(tensor.mutable_data_ptr()));
    return;
  }
  const at::Tensor wide(at::detail::empty_cpu(tensor.sizes(), widest_like(tensor)));
  std::ranges::copy(numbers, static_cast<double*>(wide.mutable_data_ptr()));
  tensor.copy_(wide);
}

at::Tensor from_numbers(std::span<const double> numbers, const at::Tensor& like) {
  at::Tensor tensor(at::detail::empty_cpu(like.sizes(), like.scalar_type()));
  set_numbers(tensor, numbers);
  return tensor;
}

}  // namespace opvet
