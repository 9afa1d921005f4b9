#include <ATen/ATen.h>
#include <Python.h>
#include <torch/library.h>

namespace {

at::Tensor leaky(const at::Tensor& x, double slope) {
  TORCH_CHECK(x.scalar_type() == at::kDouble, "x must be float64");
  const at::Tensor dense = x.contiguous();
  at::Tensor result = at::empty(x.sizes(), x.options());
  const auto* from = dense.const_data_ptr<double>();
  auto* to = result.mutable_data_ptr<double>();
  for (std::int64_t i = 0; i < result.numel(); ++i) to[i] = from[i] > 0 ? from[i] : from[i] * slope;
  return result;
}

}  // namespace

TORCH_LIBRARY(myext, library) { library.def("leaky(Tensor x, float slope) -> Tensor"); }

TORCH_LIBRARY_IMPL(myext, CPU, library) { library.impl("leaky", leaky); }

// The module is empty: importing it loads the library, which registers the operator.
PyMODINIT_FUNC PyInit__C() {  // NOLINT(readability-identifier-naming, bugprone-reserved-identifier)
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
  return PyModule_Create(&definition);
}
