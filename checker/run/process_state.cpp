#include "checker/run/process_state.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/anomaly_mode.h>

#include <cfenv>
#include <limits>

namespace opvet {
namespace {

using Number = std::int64_t;

struct Setting {
  std::string_view name;
  Number (*get)();
  void (*set)(Number value);
  bool is_of_context = false;
};

template <auto Get, auto Set>
constexpr Setting switch_of_context(std::string_view name) {
  return {name, []() -> Number { return (at::globalContext().*Get)() ? 1 : 0; },
          [](Number on) { (at::globalContext().*Set)(on != 0); }};
}

Number flushes_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  return smallest / 2 == 0 ? 1 : 0;
}

constexpr auto kPrecisions = std::to_array({"highest", "high", "medium"});

/// libtorch refuses to say once a backend's precision has been set apart.
Number matmul_precision() {
  try {
    return static_cast<Number>(at::globalContext().float32MatmulPrecision());
  } catch (const c10::Error&) {
    return -1;
  }
}

constexpr auto kTable = std::to_array<Setting>({
    {"the seed of the default generator",
     [] { return static_cast<Number>(at::detail::getDefaultCPUGenerator().current_seed()); },
     [](Number /*seed*/) {}, true},
    {"grad mode", []() -> Number { return c10::GradMode::is_enabled() ? 1 : 0; },
     [](Number on) { c10::GradMode::set_enabled(on != 0); }},
    {"the default dtype", [] { return static_cast<Number>(c10::get_default_dtype_as_scalartype()); },
     [](Number dtype) {
       c10::set_default_dtype(c10::scalarTypeToTypeMeta(static_cast<c10::ScalarType>(dtype)));
     },
     true},
    {"autocast", []() -> Number { return at::autocast::is_autocast_enabled(c10::kCPU) ? 1 : 0; },
     [](Number on) { at::autocast::set_autocast_enabled(c10::kCPU, on != 0); }, true},
    {"the dtype of autocast", [] { return static_cast<Number>(at::autocast::get_autocast_dtype(c10::kCPU)); },
     [](Number dtype) { at::autocast::set_autocast_dtype(c10::kCPU, static_cast<c10::ScalarType>(dtype)); },
     true},
    {"the number of threads", []() -> Number { return at::get_num_threads(); },
     [](Number count) { at::set_num_threads(static_cast<int>(count)); }},
    {"the use of deterministic algorithms",
     []() -> Number {
       const at::Context& context = at::globalContext();
       return (context.deterministicAlgorithms() ? 1 : 0) +
              (context.deterministicAlgorithmsWarnOnly() ? 2 : 0);
     },
     [](Number both) { at::globalContext().setDeterministicAlgorithms(both % 2 != 0, both >= 2); }},
    {"the precision of float32 matmuls", matmul_precision,
     [](Number precision) {
       if (precision >= 0)
         at::globalContext().setFloat32MatmulPrecision(kPrecisions.at(static_cast<std::size_t>(precision)));
     }},
    {"anomaly mode", []() -> Number { return torch::autograd::AnomalyMode::is_enabled() ? 1 : 0; },
     [](Number on) { torch::autograd::AnomalyMode::set_enabled(on != 0); }},
    {"the flushing of denormals", flushes_denormals,
     [](Number on) { at::Context::setFlushDenormal(on != 0); }},
    {"the rounding mode", []() -> Number { return std::fegetround(); },
     [](Number mode) { std::fesetround(static_cast<int>(mode)); }},
    switch_of_context<&at::Context::userEnabledMkldnn, &at::Context::setUserEnabledMkldnn>(
        "the use of mkldnn"),
    switch_of_context<&at::Context::userEnabledNNPACK, &at::Context::setUserEnabledNNPACK>(
        "the use of NNPACK"),
    switch_of_context<&at::Context::userEnabledFlashSDP, &at::Context::setSDPUseFlash>(
        "the use of flash attention"),
    switch_of_context<&at::Context::userEnabledMathSDP, &at::Context::setSDPUseMath>(
        "the use of math attention"),
    switch_of_context<&at::Context::benchmarkCuDNN, &at::Context::setBenchmarkCuDNN>(
        "cuDNN's benchmark mode"),
    switch_of_context<&at::Context::deterministicCuDNN, &at::Context::setDeterministicCuDNN>(
        "cuDNN's deterministic mode"),
});

static_assert(kTable.size() == ProcessState::kSettings);

}  // namespace

void ProcessState::read() {
  for (std::size_t i = 0; i < kSettings; ++i) values_.at(i) = kTable.at(i).get();
}

void ProcessState::read_context() {
  for (std::size_t i = 0; i < kSettings; ++i) {
    if (kTable.at(i).is_of_context) values_.at(i) = kTable.at(i).get();
  }
}

std::vector<std::string_view> ProcessState::changes_since(const ProcessState& before) const {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < kSettings; ++i) {
    if (values_.at(i) != before.values_.at(i)) names.push_back(kTable.at(i).name);
  }
  return names;
}

void ProcessState::restore(const ProcessState& now) const {
  for (std::size_t i = 0; i < kSettings; ++i) {
    if (now.values_.at(i) != values_.at(i)) kTable.at(i).set(values_.at(i));
  }
}

}  // namespace opvet
