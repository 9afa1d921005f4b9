// A library at several points of its history. Words in the variable STORY say what has happened to it.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <chrono>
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
  return x * 2;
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

}  // namespace

TORCH_LIBRARY(story, m) {
  m.def("scale(Tensor x) -> Tensor", scale);
  m.def(happened("renamed") ? "twice(Tensor input) -> Tensor" : "twice(Tensor x) -> Tensor", twice);
  m.def("rare(Tensor x, str mode='') -> Tensor", rare);
  if (happened("added")) m.def("shift(Tensor x) -> Tensor", shift);
  if (happened("slow")) m.def("wait(Tensor x, str signal_file) -> Tensor", wait_long);
}
