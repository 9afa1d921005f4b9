#include "checker/compare/numbers.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "checker/variants/retype.h"

namespace opvet {
namespace {

c10::ScalarType widest_like(const at::Tensor& tensor) {
  return tensor.is_complex() ? at::kComplexDouble : at::kDouble;
}

}  // namespace

bool is_low_precision(const at::Tensor& tensor) { return epsilon_of(tensor) > kSingleEpsilon; }

std::size_t number_count(const at::Tensor& tensor) {
  return static_cast<std::size_t>(tensor.numel()) * (tensor.is_complex() ? 2 : 1);
}

Numbers to_numbers(const at::Tensor& tensor) {
  at::Tensor plain = tensor.requires_grad() ? tensor.detach() : tensor;
  if (plain.layout() != at::kStrided) plain = plain.to_dense();
  if (plain.numel() == 0 || plain._is_zerotensor()) return Numbers(number_count(plain));
  if (plain.scalar_type() != widest_like(plain) || !plain.is_contiguous() || plain.is_conj() ||
      plain.is_neg()) {
    plain = at::empty(plain.sizes(), widest_like(plain)).copy_(plain);
  }
  const auto* data = static_cast<const double*>(plain.const_data_ptr());
  return {data, data + number_count(plain)};
}

at::Tensor from_numbers(std::span<const double> numbers, const at::Tensor& like) {
  TORCH_CHECK(numbers.size() == number_count(like), "the shape changed between executions");
  const at::Tensor wide = at::empty(like.sizes(), widest_like(like));
  std::ranges::copy(numbers, static_cast<double*>(wide.mutable_data_ptr()));
  return wide.to(like.scalar_type());
}

}  // namespace opvet
