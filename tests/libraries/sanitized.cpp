// Built with AddressSanitizer. Neither overrun changes a result, so nothing else would show it.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <vector>

namespace {

at::Tensor reads_within(const at::Tensor& x) {
  const volatile float last = x.const_data_ptr<float>()[x.numel() - 1];
  return x + (0 * last);
}

at::Tensor reads_past_a_tensor(const at::Tensor& x) {
  [[maybe_unused]] const volatile float next = x.const_data_ptr<float>()[x.numel()];  // reads_past_a_tensor
  return x.clone();
}

at::Tensor writes_past_a_buffer(const at::Tensor& x) {
  std::vector<float> scratch(static_cast<std::size_t>(x.numel()));
  float* const end = scratch.data() + scratch.size();
  *end = 1;  // writes_past_a_buffer
  return x.clone();
}

}  // namespace

TORCH_LIBRARY(sanitized, library) {
  library.def("reads_within(Tensor x) -> Tensor", torch::dispatch(c10::kCPU, reads_within));
  library.def("reads_past_a_tensor(Tensor x) -> Tensor", torch::dispatch(c10::kCPU, reads_past_a_tensor));
  library.def("writes_past_a_buffer(Tensor x) -> Tensor", torch::dispatch(c10::kCPU, writes_past_a_buffer));
}
