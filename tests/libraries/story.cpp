// A library at several points of its history. Words in the variable STORY say what has happened to it.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <thread>

namespace {

bool happened(std::string_view event) {
  const char* story = std::getenv("STORY");
  return story != nullptr && std::string_view(story).find(event) != std::string_view::npos;
}

at::Tensor scale(const at::Tensor& x) { return happened("fixed") ? x * x.sum() : x * x.sum().item(); }

at::Tensor shift(const at::Tensor& x) { return x + x.sum().item(); }

at::Tensor twice(const at::Tensor& x) {
  TORCH_CHECK(!happened("broken"),
              "</script><b id=injected> ]]> \"q\" 'a' \x1b[31m \xff is all that it says");
  if (happened("careless")) TORCH_INTERNAL_ASSERT(x.dim() != 1);
  return happened("blank") ? x * std::nan("") : x * 2;
}

/// No guess finds this fault.
at::Tensor rare(const at::Tensor& x, std::string_view mode) {
  return mode.starts_with("once in a blue moon") ? scale(x) : x + 1;
}

at::Tensor wait_long(const at::Tensor& x, std::string_view signal_file) {
  std::ofstream(std::string(signal_file)) << "started";
  std::this_thread::sleep_for(std::chrono::minutes(1));
  return x + 1;
}

/// It rejects all but the values of test_reproducers.py, so its fault shows only if they arrive intact.
at::Tensor picky(const at::Tensor& x, at::TensorList more, const c10::List<std::optional<at::Tensor>>& maybe,
                 at::IntArrayRef sizes, double bound, std::string_view text, bool flag,
                 std::optional<at::ScalarType> dtype) {
  TORCH_CHECK(x.stride(1) == 3 && x.storage_offset() == 1 && x.equal(at::arange(1., 5.).view({2, 2})));
  TORCH_CHECK(more.size() == 2 && more[0].is_conj() &&
              more[0].equal(at::full({1}, c10::complex<double>(1, 2))));
  TORCH_CHECK(more[1].stride(0) == 0 && more[1].equal(at::full({2}, 9007199254740993)));
  TORCH_CHECK(maybe.size() == 2 && !maybe.get(0) && maybe.get(1).value_or(x).dim() == 0);
  TORCH_CHECK(sizes == at::IntArrayRef({2, -1}) && std::isinf(bound) && !flag && dtype == at::kDouble);
  TORCH_CHECK(text == "'; $(exit) \"\\\n\x1b</script> é");
  return shift(x);
}

}  // namespace

TORCH_LIBRARY(story, m) {
  m.def("scale(Tensor x) -> Tensor", scale);
  m.def(happened("renamed") ? "twice(Tensor input) -> Tensor" : "twice(Tensor x) -> Tensor", twice);
  m.def("rare(Tensor x, str mode='') -> Tensor", rare);
  if (happened("added")) m.def("shift(Tensor x) -> Tensor", shift);
  if (happened("picky")) {
    m.def(
        "picky(Tensor x, Tensor[] more, Tensor?[] maybe, int[] sizes, float bound, str text, *, bool "
        "flag=False, ScalarType? dtype=None) -> Tensor",
        picky);
  }
  if (happened("slow")) m.def("wait(Tensor x, str signal_file) -> Tensor", wait_long);
}
