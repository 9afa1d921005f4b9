// Derivatives that are wrong, missing or broken. Each agrees with itself, wrapped or plain.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

void check_floating(const at::Tensor& x) { TORCH_CHECK(x.is_floating_point(), "expected a floating tensor"); }

struct Cube : Function<Cube> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    check_floating(x);
    context->save_for_backward({x});
    return x * x * x;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const at::Tensor x = context->get_saved_variables()[0];
    return {grads[0] * 2 * x * x};  // The factor is 3.
  }
};

struct CubeFixed : Function<CubeFixed> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    return Cube::forward(context, x);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const at::Tensor x = context->get_saved_variables()[0];
    return {grads[0] * 3 * x * x};
  }
};

struct Weigh : Function<Weigh> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight) {
    check_floating(x);
    check_floating(weight);
    TORCH_CHECK(x.sym_sizes() == weight.sym_sizes(), "expected x and weight to have the same shape");
    context->save_for_backward({x, weight});
    return x * weight;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->get_saved_variables()[1], at::Tensor()};  // The weight never learns.
  }
};

struct WeighFixed : Function<WeighFixed> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight) {
    return Weigh::forward(context, x, weight);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    return {grads[0] * saved[1], grads[0] * saved[0]};
  }
};

struct GrandTotal : Function<GrandTotal> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    check_floating(x);
    context->saved_data["shape"] = x.sym_sizes();
    return x.sum();
  }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    return {grads[0]};  // It still has the shape of the sum.
  }
};

struct GrandTotalFixed : Function<GrandTotalFixed> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    return GrandTotal::forward(context, x);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0].expand_symint(context->saved_data["shape"].toSymIntVector())};
  }
};

at::Tensor squash(const at::Tensor& x) {
  check_floating(x);
  return x / (1 + x.abs());
}

at::Tensor squash_kernel(const at::Tensor& x) {
  const at::AutoDispatchBelowAutograd guard;
  return squash(x);
}

// Without requires_grad this skips autograd, and with it the tangent of forward mode.
at::Tensor lazy_cube(const at::Tensor& x) {
  if (x.requires_grad()) return CubeFixed::apply(x);
  check_floating(x);
  const at::AutoDispatchBelowAutograd guard;
  return x * x * x;
}

at::Tensor lazy_cube_fixed(const at::Tensor& x) {
  check_floating(x);
  return x * x * x;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  m.def("cube(Tensor x) -> Tensor", [](const at::Tensor& x) { return Cube::apply(x); });
  m.def("cube_fixed(Tensor x) -> Tensor", [](const at::Tensor& x) { return CubeFixed::apply(x); });

  m.def("weigh(Tensor x, Tensor weight) -> Tensor",
        [](const at::Tensor& x, const at::Tensor& weight) { return Weigh::apply(x, weight); });
  m.def("weigh_fixed(Tensor x, Tensor weight) -> Tensor",
        [](const at::Tensor& x, const at::Tensor& weight) { return WeighFixed::apply(x, weight); });

  m.def("grand_total(Tensor x) -> Tensor", [](const at::Tensor& x) { return GrandTotal::apply(x); });
  m.def("grand_total_fixed(Tensor x) -> Tensor",
        [](const at::Tensor& x) { return GrandTotalFixed::apply(x); });

  // A CPU kernel needs a derivative of its own. A composite one takes that of the operators that it calls.
  m.def("squash(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, squash_kernel));
  m.def("squash_fixed(Tensor x) -> Tensor", squash);

  m.def("lazy_cube(Tensor x) -> Tensor", lazy_cube);
  m.def("lazy_cube_fixed(Tensor x) -> Tensor", lazy_cube_fixed);
}
