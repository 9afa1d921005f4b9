// A library that gets worse in ways that need not give a new finding. Words in the variable STORY say how.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>

#include <cmath>
#include <cstdlib>
#include <string_view>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

bool happened(std::string_view event) {
  const char* story = std::getenv("STORY");
  return story != nullptr && std::string_view(story).find(event) != std::string_view::npos;
}

struct Negate : torch::autograd::Function<Negate> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& x) { return x.neg(); }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    TORCH_CHECK_NOT_IMPLEMENTED(!happened("lapsed"), "negate has no derivative any more");
    TORCH_CHECK_NOT_IMPLEMENTED(!happened("halved") || grads[0].scalar_type() != at::kHalf, "not in float16");
    return {grads[0].neg()};
  }
};

at::Tensor negate(const at::Tensor& x) { return Negate::apply(x); }

at::Tensor halve(const at::Tensor& x) {
  TORCH_CHECK(!happened("refused") || x.scalar_type() != at::kHalf, "float16 is no longer supported");
  return x / (happened("overflowed") && x.scalar_type() == at::kHalf ? NAN : 2);
}

/// At first only matrices take the faulty path.
at::Tensor center(const at::Tensor& x) {
  return (x.dim() == 2 && !happened("mended")) || happened("spread") ? x - x.mean().item() : x - x.mean();
}

at::Tensor square(const at::Tensor& x) {
  if (happened("aborted") && x.dim() == 2) std::abort();
  TORCH_CHECK(!happened("narrowed") || x.dim() != 1, "vectors are no longer taken");
  TORCH_CHECK(!happened("filled") || x.numel() > 0, "x is empty");
  return x * x;
}

at::Tensor total(const at::Tensor& x, bool average) {
  TORCH_CHECK(!happened("summed") || !average, "it no longer averages");
  return average ? x.mean() : x.sum();
}

}  // namespace

TORCH_LIBRARY(decline, m) {
  if (happened("optional")) {
    m.def("negate(Tensor x, bool fast=False) -> Tensor",
          [](const at::Tensor& x, bool /*fast*/) { return negate(x); });
  } else if (happened("required")) {
    m.def("negate(Tensor x, bool fast) -> Tensor",
          [](const at::Tensor& x, bool /*fast*/) { return negate(x); });
  } else {
    m.def("negate(Tensor x) -> Tensor", negate);
  }
  m.def("total(Tensor x, bool average=False) -> Tensor", total);
  m.def("halve(Tensor x) -> Tensor", halve);
  m.def("center(Tensor x) -> Tensor", center);
  if (!happened("vanished")) m.def("square(Tensor x) -> Tensor", square);
}
