// Operators whose dtypes or inferred results are wrong, each followed by its corrected twin.
#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>
#include <torch/autograd.h>
#include <torch/library.h>

namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Calls the operator's kernel for the tensors' device.
template <class... Tensors>
Tensor below_autograd(const char* name, const Tensors&... tensors) {
  const at::AutoDispatchBelowADInplaceOrView guard;
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Tensor(const Tensors&...)>().call(
      tensors...);
}

void check_matrix(const Tensor& x) { TORCH_CHECK(x.dim() == 2, "x must be a matrix"); }

// dtype/meta: "same as the input" holds until the input is complex.

Tensor magnitude_cpu(const Tensor& x) { return x.abs().contiguous(); }
Tensor magnitude_meta(const Tensor& x) { return x.new_empty_symint(x.sym_sizes()); }
Tensor magnitude_fixed_meta(const Tensor& x) {
  return x.new_empty_symint(x.sym_sizes(), c10::toRealValueType(x.scalar_type()));
}

struct Magnitude : torch::autograd::Function<Magnitude> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const char* name) {
    context->save_for_backward({x});
    return below_autograd(name, x);
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->get_saved_variables()[0].sgn(), Tensor()};
  }
};

// dtype/meta: "same as the input" holds until autocast casts the mm inside the kernel.

Tensor gram_cpu(const Tensor& x) {
  check_matrix(x);
  TORCH_CHECK(x.is_floating_point(), "x must have a floating dtype");
  return at::mm(x, x.t());
}

Tensor gram_fixed_cpu(const Tensor& x) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastCPU);
  return gram_cpu(x);
}

Tensor gram_meta(const Tensor& x) {
  check_matrix(x);
  return x.new_empty_symint({x.sym_size(0), x.sym_size(0)});
}

struct Gram : torch::autograd::Function<Gram> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const char* name) {
    context->save_for_backward({x});
    return below_autograd(name, x);
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const Tensor x = context->get_saved_variables()[0];
    return {at::mm((grads[0] + grads[0].t()).to(x.scalar_type()), x), Tensor()};
  }
};

// meta/shape: the Meta kernel keeps the reduced dimension.

Tensor positives_per_row_cpu(const Tensor& x) {
  check_matrix(x);
  return x.gt(0).sum(1);
}

Tensor positives_per_row_meta(const Tensor& x) {
  check_matrix(x);
  return x.new_empty_symint({x.sym_size(0), 1}, at::kLong);
}

Tensor positives_per_row_fixed_meta(const Tensor& x) {
  check_matrix(x);
  return x.new_empty_symint({x.sym_size(0)}, at::kLong);
}

// meta/strides: the result is always contiguous, but empty_like keeps the input's strides.
// meta/missing: is_negative has no Meta kernel at all.

Tensor is_positive_cpu(const Tensor& x) { return x.gt(0).contiguous(); }
Tensor is_negative_cpu(const Tensor& x) { return x.lt(0).contiguous(); }
Tensor mask_like(const Tensor& x) { return at::empty_like(x, at::kBool); }
Tensor contiguous_mask(const Tensor& x) { return x.new_empty_symint(x.sym_sizes(), at::kBool); }

// meta/accepts: the Meta kernel leaves out a check that the real one makes.

void check_alike(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.sym_sizes() == b.sym_sizes(), "a and b must have the same shape");
  TORCH_CHECK(a.scalar_type() == b.scalar_type(), "a and b must have the same dtype");
}

Tensor same_sign_cpu(const Tensor& a, const Tensor& b) {
  check_alike(a, b);
  return a.lt(0).eq(b.lt(0)).contiguous();
}

Tensor same_sign_meta(const Tensor& a, const Tensor& /*b*/) { return contiguous_mask(a); }

Tensor same_sign_fixed_meta(const Tensor& a, const Tensor& b) {
  check_alike(a, b);
  return contiguous_mask(a);
}

// dtype/declared, with --spec examples/declared.toml: it says that the result has x's dtype, but a sum of
// integers is int64.

Tensor running_total(const Tensor& x) { return x.flatten().cumsum(0); }
Tensor running_total_fixed(const Tensor& x) { return x.flatten().cumsum(0, x.scalar_type()); }

// dtype/promotion: tagged pointwise, but the second argument has no say in the result's dtype.

Tensor midpoint_fixed(const Tensor& a, const Tensor& b) { return (a + b) / 2; }
Tensor midpoint(const Tensor& a, const Tensor& b) {
  const Tensor result = midpoint_fixed(a, b);
  return a.is_floating_point() && result.is_floating_point() ? result.to(a.scalar_type()) : result;
}

// dtype/autocast: autocast lowers the result of mm, and dot takes no mix of dtypes.

Tensor row_energy(const Tensor& x) {
  check_matrix(x);
  return at::dot(at::mm(x, x.t()).sum(0), x.sum(1));
}

Tensor row_energy_fixed(const Tensor& x) {
  check_matrix(x);
  const Tensor totals = x.sum(1);
  return at::dot(at::mm(x, x.t()).sum(0).to(totals.scalar_type()), totals);
}

// dtype/autocast-input: it needs full precision, but has no autocast kernel to restore it.

Tensor soft_sign(const Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat || x.scalar_type() == at::kDouble,
              "x must be float32 or float64");
  return x / (x * x + 1).sqrt();
}

Tensor soft_sign_fixed_autocast(const Tensor& x) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastCPU);
  return soft_sign(at::autocast::cached_cast(at::kFloat, x, at::kCPU));
}

// dtype/grad: forward promotes its arguments, and backward forgets to.

template <bool kFixed>
struct ScaleRows : torch::autograd::Function<ScaleRows<kFixed>> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& scale) {
    check_matrix(x);
    TORCH_CHECK(scale.dim() == 1 && scale.sym_size(0) == x.sym_size(0),
                "scale must be a vector with one element for each row of x");
    TORCH_CHECK(x.is_floating_point() && scale.is_floating_point(), "x and scale must have floating dtypes");
    context->save_for_backward({x, scale});
    return x * scale.unsqueeze(1);
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const Tensor x = kFixed ? saved[0].to(grads[0].scalar_type()) : saved[0];
    return {grads[0] * saved[1].unsqueeze(1), at::bmm(grads[0].unsqueeze(1), x.unsqueeze(2)).flatten()};
  }
};

// With --device lazy. dtype/backend: the device counts in int32. backend/result: it counts the wrong
// elements.

Tensor count_above_zero(const Tensor& x) { return x.gt(0).sum(); }
Tensor count_above_zero_in_int32(const Tensor& x) { return x.gt(0).sum(at::kInt); }
Tensor count_below_zero(const Tensor& x) { return x.lt(0).sum(); }
Tensor count_others(const Tensor& x) { return x.ge(0).sum(); }

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  m.def("magnitude(Tensor x) -> Tensor", {at::Tag::pointwise});
  m.def("magnitude_fixed(Tensor x) -> Tensor", {at::Tag::pointwise});
  m.def("gram(Tensor x) -> Tensor");
  m.def("gram_fixed(Tensor x) -> Tensor");
  m.def("positives_per_row(Tensor x) -> Tensor");
  m.def("positives_per_row_fixed(Tensor x) -> Tensor");
  m.def("is_positive(Tensor x) -> Tensor");
  m.def("is_positive_fixed(Tensor x) -> Tensor");
  m.def("is_negative(Tensor x) -> Tensor");
  m.def("is_negative_fixed(Tensor x) -> Tensor");
  m.def("same_sign(Tensor a, Tensor b) -> Tensor");
  m.def("same_sign_fixed(Tensor a, Tensor b) -> Tensor");
  m.def("running_total(Tensor x) -> Tensor", running_total);
  m.def("running_total_fixed(Tensor x) -> Tensor", running_total_fixed);
  m.def("midpoint(Tensor a, Tensor b) -> Tensor", midpoint, {at::Tag::pointwise});
  m.def("midpoint_fixed(Tensor a, Tensor b) -> Tensor", midpoint_fixed, {at::Tag::pointwise});
  m.def("row_energy(Tensor x) -> Tensor", row_energy);
  m.def("row_energy_fixed(Tensor x) -> Tensor", row_energy_fixed);
  m.def("soft_sign(Tensor x) -> Tensor", soft_sign);
  m.def("soft_sign_fixed(Tensor x) -> Tensor", soft_sign);
  m.def("scale_rows(Tensor x, Tensor scale) -> Tensor",
        [](const Tensor& x, const Tensor& scale) { return ScaleRows<false>::apply(x, scale); });
  m.def("scale_rows_fixed(Tensor x, Tensor scale) -> Tensor",
        [](const Tensor& x, const Tensor& scale) { return ScaleRows<true>::apply(x, scale); });
  m.def("count_above_zero(Tensor x) -> Tensor");
  m.def("count_above_zero_fixed(Tensor x) -> Tensor");
  m.def("count_below_zero(Tensor x) -> Tensor");
  m.def("count_below_zero_fixed(Tensor x) -> Tensor");
}

TORCH_LIBRARY_IMPL(example, CPU, m) {
  m.impl("magnitude", magnitude_cpu);
  m.impl("magnitude_fixed", magnitude_cpu);
  m.impl("gram", gram_cpu);
  m.impl("gram_fixed", gram_fixed_cpu);
  m.impl("positives_per_row", positives_per_row_cpu);
  m.impl("positives_per_row_fixed", positives_per_row_cpu);
  m.impl("is_positive", is_positive_cpu);
  m.impl("is_positive_fixed", is_positive_cpu);
  m.impl("is_negative", is_negative_cpu);
  m.impl("is_negative_fixed", is_negative_cpu);
  m.impl("same_sign", same_sign_cpu);
  m.impl("same_sign_fixed", same_sign_cpu);
}

TORCH_LIBRARY_IMPL(example, Meta, m) {
  m.impl("magnitude", magnitude_meta);
  m.impl("magnitude_fixed", magnitude_fixed_meta);
  m.impl("gram", gram_meta);
  m.impl("gram_fixed", gram_meta);
  m.impl("positives_per_row", positives_per_row_meta);
  m.impl("positives_per_row_fixed", positives_per_row_fixed_meta);
  m.impl("is_positive", mask_like);
  m.impl("is_positive_fixed", contiguous_mask);
  m.impl("is_negative_fixed", contiguous_mask);
  m.impl("same_sign", same_sign_meta);
  m.impl("same_sign_fixed", same_sign_fixed_meta);
}

TORCH_LIBRARY_IMPL(example, Autograd, m) {
  m.impl("magnitude", [](const Tensor& x) { return Magnitude::apply(x, "example::magnitude"); });
  m.impl("magnitude_fixed", [](const Tensor& x) { return Magnitude::apply(x, "example::magnitude_fixed"); });
  m.impl("gram", [](const Tensor& x) { return Gram::apply(x, "example::gram"); });
  m.impl("gram_fixed", [](const Tensor& x) { return Gram::apply(x, "example::gram_fixed"); });
}

TORCH_LIBRARY_IMPL(example, AutocastCPU, m) { m.impl("soft_sign_fixed", soft_sign_fixed_autocast); }

TORCH_LIBRARY_IMPL(example, CompositeExplicitAutograd, m) {
  m.impl("count_above_zero", count_above_zero);
  m.impl("count_above_zero_fixed", count_above_zero);
  m.impl("count_below_zero", count_below_zero);
  m.impl("count_below_zero_fixed", count_below_zero);
}

TORCH_LIBRARY_IMPL(example, Lazy, m) {
  m.impl("count_above_zero", count_above_zero_in_int32);
  m.impl("count_above_zero_fixed", count_above_zero);
  m.impl("count_below_zero", count_others);
  m.impl("count_below_zero_fixed", count_below_zero);
}
