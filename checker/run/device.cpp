#include "checker/run/device.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>
#include <torch/csrc/lazy/ts_backend/ts_backend_impl.h>

#include "checker/run/raised.h"
#include "model/error.h"

namespace opvet {
namespace {

c10::Device parse_device(const std::string& name) {
  try {
    return {name};
  } catch (const c10::Error&) {
    throw InputError(fmt::format(
        "unknown device '{}': use cpu, lazy, cuda, or the name of a backend that --load brings in", name));
  }
}

/// Asking a driver would start it, so this only asks the dispatcher.
bool has_kernels(c10::Device device) {
  const auto empty = c10::Dispatcher::singleton().findSchemaOrThrow("aten::empty", "memory_format");
  try {
    return empty.hasComputedKernelForDispatchKey(c10::computeDispatchKey({}, c10::kStrided, device));
  } catch (const c10::Error&) {
    return false;  // Some device types have no dispatch key.
  }
}

}  // namespace

void prepare_device(const std::string& name) {
  const c10::Device device = parse_device(name);
  if (device.is_meta())
    throw InputError("device 'meta' holds no values to compare; the meta/* rules check it");
  if (device.type() != c10::kLazy && !has_kernels(device)) {
    throw InputError(fmt::format(
        "device '{}' is not available: neither this libtorch nor a loaded library has kernels for it", name));
  }
}

void start_device(const std::string& name) {
  prepare_device(name);
  const c10::Device device = parse_device(name);
  if (device.type() == c10::kLazy && !torch::lazy::hasBackend()) torch::lazy::InitTorchScriptBackend();
  try {
    at::zeros({1}).to(device).cpu();
  } catch (...) {
    throw InputError(fmt::format("device '{}' is not available: {}", name, describe_exception().message));
  }
}

}  // namespace opvet
