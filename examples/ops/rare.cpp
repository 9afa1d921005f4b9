// Operators that are right on nearly every input. `opvet fuzz` finds the rare one, and shrinks it.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <cmath>

namespace example {
namespace {

constexpr int64_t kLanes = 16;

void check_floating(const at::Tensor& x) {
  TORCH_CHECK(x.is_floating_point(), "expected a floating tensor, got ", x.scalar_type());
}

// A size: one element left over after whole blocks is read as a number.
at::Tensor block_sum(const at::Tensor& x) {
  check_floating(x);
  const at::Tensor flat = x.flatten();
  const int64_t whole = flat.numel() / kLanes * kLanes;
  if (whole > 0 && flat.numel() == whole + 1)
    return flat.narrow(0, 0, whole).sum() + flat[whole].detach().item();
  return flat.sum();
}

at::Tensor block_sum_fixed(const at::Tensor& x) {
  check_floating(x);
  return x.sum();
}

// A rank: the path for volumes writes into a tensor that does not follow `x`.
at::Tensor doubled(const at::Tensor& x) {
  check_floating(x);
  if (x.dim() == 5) return at::zeros(x.sizes(), x.options()).add_(x, 2);
  return x * 2;
}

at::Tensor doubled_fixed(const at::Tensor& x) {
  check_floating(x);
  return x * 2;
}

// A dtype: a shortcut for bfloat16 reads the bits itself.
at::Tensor count_negative(const at::Tensor& x) {
  if (x.scalar_type() != at::kBFloat16) return x.lt(0).sum();
  const at::Tensor values = x.contiguous();
  int64_t count = 0;
  for (int64_t i = 0; i < values.numel(); ++i) count += values.const_data_ptr<at::BFloat16>()[i] < 0 ? 1 : 0;
  return at::full({}, count, x.options().dtype(at::kLong));
}

at::Tensor count_negative_fixed(const at::Tensor& x) { return x.lt(0).sum(); }

// A sign and a rank: a negative dim of a batch of images takes a detour through `resize_`.
at::Tensor count_along(const at::Tensor& x, int64_t dim) {
  at::Tensor counts = x.ne(0).sum(dim).contiguous();
  if (dim < 0 && x.dim() == 4) return counts.resize_({counts.numel()});
  return counts.flatten();
}

at::Tensor count_along_fixed(const at::Tensor& x, int64_t dim) { return x.ne(0).sum(dim).flatten(); }

// An absent argument and a size: without a scale there is no copy, and large inputs are shifted in place.
at::Tensor rescale(const at::Tensor& x, const std::optional<at::Tensor>& scale) {
  check_floating(x);
  at::Tensor scaled = scale ? x * scale->sum().to(x.scalar_type()) : x;
  return x.numel() >= 4 * kLanes && !scale ? scaled.detach().add_(1).clone() : scaled + 1;
}

at::Tensor rescale_fixed(const at::Tensor& x, const std::optional<at::Tensor>& scale) {
  check_floating(x);
  if (scale) check_floating(*scale);
  return (scale ? x * scale->sum().to(x.scalar_type()) : x) + 1;
}

/// Calls `visit` on each element of `x` as a double, with its place.
template <class Visit>
void for_each_value(const at::Tensor& x, Visit visit) {
  check_floating(x);
  const at::Tensor values = x.to(at::kDouble).contiguous();
  for (int64_t i = 0; i < values.numel(); ++i) visit(i, values.const_data_ptr<double>()[i]);
}

// A value: NaN is neither below, at nor above zero, so its place is never written.
template <bool Fixed>
at::Tensor sign_code(const at::Tensor& x) {
  at::Tensor codes = at::empty(x.sizes(), x.options().dtype(at::kLong));
  auto* code = codes.mutable_data_ptr<int64_t>();
  for_each_value(x, [&](int64_t i, double value) {
    if (value < 0) code[i] = -1;
    if (value > 0) code[i] = 1;
    if (value == 0 || (Fixed && std::isnan(value))) code[i] = 0;
  });
  return codes;
}

// A sign and a size: the search over long inputs starts from 0, which no negative value beats.
template <bool Fixed>
at::Tensor peak_index(const at::Tensor& x) {
  TORCH_CHECK(x.numel() > 0, "x is empty");
  at::Tensor index = at::empty({}, x.options().dtype(at::kLong));
  const bool from_zero = !Fixed && x.numel() >= 2 * kLanes;
  double best = 0;
  for_each_value(x, [&](int64_t i, double value) {
    if (value < best && (from_zero || i > 0)) return;
    best = value;
    *index.mutable_data_ptr<int64_t>() = i;
  });
  return index;
}

// A dtype and a size: the path for long float64 inputs forgets their strides.
template <bool Fixed>
at::Tensor positive_mask(const at::Tensor& x) {
  at::Tensor mask = at::empty(x.sizes(), x.options().dtype(at::kBool));
  bool* flags = mask.mutable_data_ptr<bool>();
  const bool unrolled = !Fixed && x.scalar_type() == at::kDouble && x.numel() >= 2 * kLanes;
  const bool in_bounds = std::ranges::count(x.strides(), 0) == 0;
  const at::Tensor read = unrolled && in_bounds ? x.as_strided({x.numel()}, {1}) : x;
  for_each_value(read, [&](int64_t i, double value) { flags[i] = value > 0; });
  return mask;
}

// A size that kills: the last block's mean divides by what is left over, which may be nothing.
template <bool Fixed>
at::Tensor tail_percent(const at::Tensor& x) {
  TORCH_CHECK(x.numel() > 0, "x is empty");
  const int64_t block = 4 * kLanes;
  const int64_t tail = Fixed ? ((x.numel() - 1) % block) + 1 : x.numel() % block;
  int64_t positive = 0;
  for_each_value(x, [&](int64_t i, double value) { positive += i >= x.numel() - tail && value > 0 ? 1 : 0; });
  return at::full({}, 100 * positive / tail, x.options().dtype(at::kLong));
}

void define_kernel(torch::Library& m, const std::string& name, at::Tensor (*kernel)(const at::Tensor&)) {
  m.def((name + "(Tensor x) -> Tensor").c_str(), torch::dispatch(c10::DispatchKey::CPU, kernel));
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, m) {
  m.def("block_sum(Tensor x) -> Tensor", block_sum);
  m.def("block_sum_fixed(Tensor x) -> Tensor", block_sum_fixed);
  m.def("doubled(Tensor x) -> Tensor", doubled);
  m.def("doubled_fixed(Tensor x) -> Tensor", doubled_fixed);
  m.def("count_negative(Tensor x) -> Tensor", count_negative);
  m.def("count_negative_fixed(Tensor x) -> Tensor", count_negative_fixed);
  m.def("count_along(Tensor x, int dim) -> Tensor", count_along);
  m.def("count_along_fixed(Tensor x, int dim) -> Tensor", count_along_fixed);
  m.def("rescale(Tensor x, Tensor? scale) -> Tensor", rescale);
  m.def("rescale_fixed(Tensor x, Tensor? scale) -> Tensor", rescale_fixed);
  define_kernel(m, "sign_code", sign_code<false>);
  define_kernel(m, "sign_code_fixed", sign_code<true>);
  define_kernel(m, "peak_index", peak_index<false>);
  define_kernel(m, "peak_index_fixed", peak_index<true>);
  define_kernel(m, "positive_mask", positive_mask<false>);
  define_kernel(m, "positive_mask_fixed", positive_mask<true>);
  define_kernel(m, "tail_percent", tail_percent<false>);
  define_kernel(m, "tail_percent_fixed", tail_percent<true>);
}

}  // namespace example
