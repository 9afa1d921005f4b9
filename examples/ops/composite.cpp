// Operators built from other operators. Each faulty one works in eager mode, and has a corrected twin.
#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <torch/library.h>

namespace example {
namespace {

void check_floating(const at::Tensor& x) {
  TORCH_CHECK(x.is_floating_point(), "expected a floating tensor, got ", x.scalar_type());
}

// composite/item: under vmap there is one norm for each batch element.
at::Tensor clip_norm(const at::Tensor& x, double limit) {
  check_floating(x);
  TORCH_CHECK(limit > 0, "limit must be positive");
  const double norm = x.to(at::kDouble).square().sum().sqrt().item<double>();
  return x * (limit / std::max(norm, limit));
}

at::Tensor clip_norm_fixed(const at::Tensor& x, double limit) {
  check_floating(x);
  TORCH_CHECK(limit > 0, "limit must be positive");
  const at::Tensor squares = x.to(at::promote_types(x.scalar_type(), at::kFloat)).square();
  return x * (limit / squares.sum().clamp_min(limit * limit).sqrt()).to(x.scalar_type());
}

// composite/data: a raw loop in an operator that is registered as a composite.
at::Tensor count_positive(const at::Tensor& x) {
  const at::Tensor values = x.detach().to(at::kDouble).contiguous();
  int64_t count = 0;
  for (int64_t i = 0; i < values.numel(); ++i) count += values.const_data_ptr<double>()[i] > 0 ? 1 : 0;
  return at::full({}, count, x.options().dtype(at::kLong));
}

at::Tensor count_positive_fixed(const at::Tensor& x) { return x.gt(0).sum(); }

// composite/resize
at::Tensor ones_row(const at::Tensor& x) {
  at::Tensor row = at::empty({0}, x.options());
  row.resize_({1, x.numel()});
  return row.fill_(1);
}

at::Tensor ones_row_fixed(const at::Tensor& x) { return at::ones_symint({1, x.sym_numel()}, x.options()); }

// composite/set
at::Tensor indicator(const at::Tensor& x) {
  at::Tensor result = at::empty({0}, x.options().dtype(at::kBool));
  result.set_(x.ne(0));
  return result;
}

at::Tensor indicator_fixed(const at::Tensor& x) { return x.ne(0); }

// composite/write: `total` follows `x`, so it is plain when only `bias` is wrapped.
at::Tensor add_bias(const at::Tensor& x, const at::Tensor& bias) {
  TORCH_CHECK(x.sym_sizes() == bias.sym_sizes(), "x and bias must have the same shape");
  at::Tensor total = x.clone();
  total.add_(bias);
  return total;
}

at::Tensor add_bias_fixed(const at::Tensor& x, const at::Tensor& bias) {
  TORCH_CHECK(x.sym_sizes() == bias.sym_sizes(), "x and bias must have the same shape");
  return x + bias;
}

// composite/metadata
at::Tensor flat_mask(const at::Tensor& x) {
  const at::Tensor mask = x.ne(0).contiguous();
  mask.unsafeGetTensorImpl()->set_sizes_contiguous({1, x.numel()});
  return mask.clone();
}

at::Tensor flat_mask_fixed(const at::Tensor& x) { return x.ne(0).reshape_symint({1, x.sym_numel()}); }

// composite/result: the branch for subclasses has drifted from the fast one.
at::Tensor half_square(const at::Tensor& x) {
  check_floating(x);
  return at::isTensorSubclassLike(x) ? x * x : (x * x).mul_(0.5);
}

at::Tensor half_square_fixed(const at::Tensor& x) {
  check_floating(x);
  return at::isTensorSubclassLike(x) ? x * x * 0.5 : (x * x).mul_(0.5);
}

// composite/branch
at::Tensor differs(const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sym_sizes() == y.sym_sizes(), "x and y must have the same shape");
  return at::equal(x, y) ? at::zeros_like(x, at::kBool) : x.ne(y);
}

at::Tensor differs_fixed(const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sym_sizes() == y.sym_sizes(), "x and y must have the same shape");
  return x.ne(y);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  m.def("clip_norm(Tensor x, float limit=1.0) -> Tensor", clip_norm);
  m.def("clip_norm_fixed(Tensor x, float limit=1.0) -> Tensor", clip_norm_fixed);
  m.def("count_positive(Tensor x) -> Tensor", count_positive);
  m.def("count_positive_fixed(Tensor x) -> Tensor", count_positive_fixed);
  m.def("ones_row(Tensor x) -> Tensor", ones_row);
  m.def("ones_row_fixed(Tensor x) -> Tensor", ones_row_fixed);
  m.def("indicator(Tensor x) -> Tensor", indicator);
  m.def("indicator_fixed(Tensor x) -> Tensor", indicator_fixed);
  m.def("add_bias(Tensor x, Tensor bias) -> Tensor", add_bias);
  m.def("add_bias_fixed(Tensor x, Tensor bias) -> Tensor", add_bias_fixed);
  m.def("flat_mask(Tensor x) -> Tensor", flat_mask);
  m.def("flat_mask_fixed(Tensor x) -> Tensor", flat_mask_fixed);
  m.def("half_square(Tensor x) -> Tensor", half_square);
  m.def("half_square_fixed(Tensor x) -> Tensor", half_square_fixed);
  m.def("differs(Tensor x, Tensor y) -> Tensor", differs);
  m.def("differs_fixed(Tensor x, Tensor y) -> Tensor", differs_fixed);
}

}  // namespace example
