#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace {

at::Tensor damp(const at::Tensor& x, double rate) {
  TORCH_CHECK(x.is_floating_point(), "expected a floating tensor, got ", x.scalar_type());
  return x.tanh().mul(rate);
}

}  // namespace

TORCH_LIBRARY(mylib, m) { m.def("damp(Tensor x, float rate=0.5) -> Tensor", damp); }
