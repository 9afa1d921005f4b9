// Kernels whose numbers are wrong only in one dtype, in the last block, or in the second derivative.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <numeric>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

constexpr std::int64_t kBlock = 8;

void check_vector(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 1 && x.is_floating_point(), "expected a 1-D floating tensor");
}

template <class Sum, class T>
Sum sum_of_squares(const T* data, std::int64_t count) {
  Sum sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += static_cast<Sum>(data[i]) * static_cast<Sum>(data[i]);
  return sum;
}

at::Tensor energy(const at::Tensor& x) {
  check_vector(x);
  const at::Tensor input = x.contiguous();
  return AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, x.scalar_type(), "energy", [&] {
    // In bfloat16 the sum stops growing at about 256 terms.
    return at::scalar_tensor(sum_of_squares<scalar_t>(input.const_data_ptr<scalar_t>(), x.numel()),
                             x.options());
  });
}

at::Tensor energy_fixed(const at::Tensor& x) {
  check_vector(x);
  const at::Tensor input = x.contiguous();
  return AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, x.scalar_type(), "energy", [&] {
    return at::scalar_tensor(sum_of_squares<double>(input.const_data_ptr<scalar_t>(), x.numel()),
                             x.options());
  });
}

at::Tensor sum_of_first(const at::Tensor& x, std::int64_t count) {
  check_vector(x);
  TORCH_CHECK(x.scalar_type() == at::kFloat, "expected a float32 tensor");
  const at::Tensor input = x.contiguous();
  const float* data = input.const_data_ptr<float>();
  return at::scalar_tensor(std::accumulate(data, data + count, 0.0), x.options());
}

// The last block is read whole.
at::Tensor vector_sum(const at::Tensor& x) {
  return sum_of_first(x, (x.numel() + kBlock - 1) / kBlock * kBlock);
}

at::Tensor vector_sum_fixed(const at::Tensor& x) { return sum_of_first(x, x.numel()); }

at::Tensor leaky_with_tail(const at::Tensor& x, double slope_in_tail) {
  TORCH_CHECK(x.is_floating_point(), "expected a floating tensor");
  const at::Tensor flat = x.flatten();
  const std::int64_t body = x.numel() / kBlock * kBlock;
  return at::cat({at::leaky_relu(flat.slice(0, 0, body), 0.1),
                  at::leaky_relu(flat.slice(0, body), slope_in_tail)})
      .view(x.sizes());
}

at::Tensor leaky(const at::Tensor& x) { return leaky_with_tail(x, 0.01); }  // The slope is 0.1.

at::Tensor leaky_fixed(const at::Tensor& x) { return leaky_with_tail(x, 0.1); }

struct Wave : Function<Wave> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    check_vector(x);
    context->save_for_backward({x.cos()});  // Autograd takes this for a constant.
    return x.sin();
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->get_saved_variables()[0]};
  }
};

struct WaveFixed : Function<WaveFixed> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    check_vector(x);
    context->save_for_backward({x});
    return x.sin();
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->get_saved_variables()[0].cos()};
  }
};

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  const auto define = [&m](const std::string& name, auto* kernel, const std::vector<at::Tag>& tags = {}) {
    m.def((name + "(Tensor x) -> Tensor").c_str(), tags);
    m.impl(name.c_str(), c10::DispatchKey::CPU, kernel);
    m.impl(name.c_str(), c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  };
  define("energy", energy);
  define("energy_fixed", energy_fixed);
  define("vector_sum", vector_sum);
  define("vector_sum_fixed", vector_sum_fixed);
  define("leaky", leaky, {at::Tag::pointwise});
  define("leaky_fixed", leaky_fixed, {at::Tag::pointwise});

  m.def("wave(Tensor x) -> Tensor", [](const at::Tensor& x) { return Wave::apply(x); });
  m.def("wave_fixed(Tensor x) -> Tensor", [](const at::Tensor& x) { return WaveFixed::apply(x); });
}
