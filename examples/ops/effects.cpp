// Operators whose own result is right, and that do harm later or elsewhere.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

void check_floating(const at::Tensor& x) { TORCH_CHECK(x.is_floating_point(), "expected a floating tensor"); }

// autograd/mutation: in `triple(x) + x`, both branches get the same gradient.
template <bool Fixed>
struct Triple : Function<Triple<Fixed>> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& x) {
    check_floating(x);
    return x * 3;
  }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    return {Fixed ? grads[0] * 3 : grads[0].contiguous().mul_(3)};
  }
};

// schema/version: autograd cannot see a write through a pointer.
template <bool Fixed>
void halve(const at::Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat && x.is_contiguous(), "expected a contiguous float32 tensor");
  auto* values = x.mutable_data_ptr<float>();
  for (std::int64_t i = 0; i < x.numel(); ++i) values[i] /= 2;
  if (Fixed) torch::autograd::impl::bump_version(x);
}

// state/global: whoever draws random numbers next gets the same ones each time.
template <bool Fixed>
at::Tensor dither(const at::Tensor& x) {
  check_floating(x);
  if (!Fixed) at::manual_seed(7);
  return x + (at::rand_like(x) / 256);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  m.def("triple(Tensor x) -> Tensor", [](const at::Tensor& x) { return Triple<false>::apply(x); });
  m.def("triple_fixed(Tensor x) -> Tensor", [](const at::Tensor& x) { return Triple<true>::apply(x); });
  m.def("halve(Tensor(a!) x) -> ()", torch::dispatch(c10::DispatchKey::CPU, halve<false>));
  m.def("halve_fixed(Tensor(a!) x) -> ()", torch::dispatch(c10::DispatchKey::CPU, halve<true>));
  m.def("dither(Tensor x) -> Tensor", dither<false>, {at::Tag::nondeterministic_seeded});
  m.def("dither_fixed(Tensor x) -> Tensor", dither<true>, {at::Tag::nondeterministic_seeded});
}
