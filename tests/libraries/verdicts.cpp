// Operators on which it is easy to give a wrong verdict, most of all a pass.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <mutex>
#include <thread>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct AbortsInBackward : torch::autograd::Function<AbortsInBackward> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& x) { return x.neg(); }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& /*grads*/) {
    std::abort();
  }
};

at::Tensor aborts_in_backward(const at::Tensor& x) { return AbortsInBackward::apply(x); }

/// Its derivative is right for real numbers alone.
struct Exponential : torch::autograd::Function<Exponential> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    context->save_for_backward({x});
    return x.exp();
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->get_saved_variables()[0].exp()};
  }
};

at::Tensor forgets_conj(const at::Tensor& x) { return Exponential::apply(x); }

/// Like a kernel that is compiled when it is first used.
at::Tensor compiles_first(const at::Tensor& x) {
  static std::once_flag compiled;
  std::call_once(compiled, [] { std::this_thread::sleep_for(std::chrono::seconds(6)); });
  return x * x.sum().item();
}

/// Each execution is short, but the 256 choices of eight tensors take over 5 s.
at::Tensor slow_total(at::TensorList parts) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return at::stack(parts).sum(0);
}

at::Tensor all_nan(const at::Tensor& x) { return x + std::numeric_limits<double>::quiet_NaN(); }

at::Tensor refuses_all(const at::Tensor& /*x*/) { TORCH_CHECK(false, "no tensor will do"); }

at::Tensor pairs_only(const at::Tensor& x) {
  TORCH_CHECK(x.numel() == 2, "x must be a pair");
  return x.neg();
}

/// No two executions agree, so no comparison of values can reach a conclusion.
at::Tensor counts_up(const at::Tensor& x) {
  static int executions = 0;
  return x + ++executions;
}

at::Tensor overruns_on_three(const at::Tensor& x) {
  at::Tensor result = x.clone();
  if (x.numel() == 3) std::memset(static_cast<char*>(result.mutable_data_ptr()) + result.nbytes(), 0, 4);
  return result;
}

at::Tensor row_sums(const at::Tensor& x) { return x.sum(-1); }

/// Wrong for a 0-dim tensor alone.
at::Tensor row_sums_meta(const at::Tensor& x) { return row_sums(x.dim() == 0 ? x.view({1, 1}) : x); }

at::Tensor negated(const at::Tensor& x) { return x.neg(); }
at::Tensor negated_contiguous(const at::Tensor& x) { return x.neg().contiguous(); }

at::Tensor asserts_on_half(const at::Tensor& x) {
  TORCH_INTERNAL_ASSERT(x.scalar_type() != at::kHalf);
  return x.neg();
}

at::Tensor asserts(const at::Tensor& /*x*/) { TORCH_INTERNAL_ASSERT(false); }

}  // namespace

TORCH_LIBRARY(verdicts, m) {
  m.def("aborts_in_backward(Tensor x) -> Tensor", aborts_in_backward);
  m.def("forgets_conj(Tensor x) -> Tensor", forgets_conj);
  m.def("compiles_first(Tensor x) -> Tensor", compiles_first);
  m.def("slow_total(Tensor[] parts) -> Tensor", slow_total);
  m.def("all_nan(Tensor x) -> Tensor", all_nan);
  m.def("refuses_all(Tensor x) -> Tensor", refuses_all);
  m.def("pairs_only(Tensor x) -> Tensor", pairs_only);
  m.def("counts_up(Tensor x) -> Tensor", counts_up);
  m.def("overruns_on_three(Tensor x) -> Tensor", overruns_on_three);
  m.def("row_sums(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, row_sums));
  m.impl("row_sums", torch::dispatch(c10::DispatchKey::Meta, row_sums_meta));
  m.def("asserts_on_half(Tensor x) -> Tensor", asserts_on_half);
  m.def("meta_asserts(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negated));
  m.impl("meta_asserts", torch::dispatch(c10::DispatchKey::Meta, asserts));
  m.def("meta_keeps_strides(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negated_contiguous));
  m.impl("meta_keeps_strides", torch::dispatch(c10::DispatchKey::Meta, negated));
  m.def("cpu_only_a(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negated));
  m.def("cpu_only_b(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negated));
  m.def("cpu_only_c(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negated));
}

// PyTorch has operators in this namespace too.
TORCH_LIBRARY_FRAGMENT(quantization, m) { m.def("mine(Tensor x) -> Tensor", negated); }
