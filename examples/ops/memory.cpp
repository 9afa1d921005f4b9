// Kernels that misuse memory: they write or return their inputs, ignore strides, or leave results unwritten.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

namespace {

void check_single_precision(const at::Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat, "expected a float32 tensor");
}

at::Tensor guarded_log(const at::Tensor& x) {
  check_single_precision(x);
  return x.add_(1e-6).log();  // The caller's tensor drifts with every call.
}

at::Tensor guarded_log_fixed(const at::Tensor& x) {
  check_single_precision(x);
  return x.add(1e-6).log();
}

at::Tensor amplify(const at::Tensor& x, double gain) {
  check_single_precision(x);
  return gain == 1 ? x : x * gain;  // Writing to the result then writes to the input.
}

at::Tensor amplify_fixed(const at::Tensor& x, double gain) {
  check_single_precision(x);
  return x * gain;
}

at::Tensor prefix_sums(const at::Tensor& x) {
  check_single_precision(x);
  at::Tensor result = at::empty(x.sizes(), x.options());
  const float* input = x.const_data_ptr<float>();  // Element i is here only if x is contiguous.
  auto* output = result.mutable_data_ptr<float>();
  float total = 0;
  for (std::int64_t i = 0; i < x.numel(); ++i) {
    total += input[i];
    output[i] = total;
  }
  return result;
}

at::Tensor prefix_sums_fixed(const at::Tensor& x) { return prefix_sums(x.contiguous()); }

at::Tensor at_the_start_of(at::Tensor result, const at::Tensor& x) {
  check_single_precision(x);
  result.narrow(0, 0, x.numel()).copy_(x.flatten());
  return result;
}

at::Tensor pad_end(const at::Tensor& x) { return at_the_start_of(x.new_empty({x.numel() + 2}), x); }

at::Tensor pad_end_fixed(const at::Tensor& x) { return at_the_start_of(x.new_zeros({x.numel() + 2}), x); }

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  // These kernels are for inference only, and say so.
  const auto define = [&m](const std::string& name, const std::string& signature, auto* kernel) {
    m.def((name + signature).c_str());
    m.impl(name.c_str(), c10::DispatchKey::CPU, kernel);
    m.impl(name.c_str(), c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  };
  define("guarded_log", "(Tensor x) -> Tensor", guarded_log);
  define("guarded_log_fixed", "(Tensor x) -> Tensor", guarded_log_fixed);
  define("amplify", "(Tensor x, float gain=1.0) -> Tensor", amplify);
  define("amplify_fixed", "(Tensor x, float gain=1.0) -> Tensor", amplify_fixed);
  define("prefix_sums", "(Tensor x) -> Tensor", prefix_sums);
  define("prefix_sums_fixed", "(Tensor x) -> Tensor", prefix_sums_fixed);
  define("pad_end", "(Tensor x) -> Tensor", pad_end);
  define("pad_end_fixed", "(Tensor x) -> Tensor", pad_end_fixed);
}
