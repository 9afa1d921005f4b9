// What `opvet._triton` needs of the engine to launch a kernel as a leaf.
#include <ATen/record_function.h>

#include <atomic>

#include "checker/place.h"
#include "python/module/module.h"
#include "subclass_wrapper/wrapper.h"

namespace opvet {
namespace {

std::atomic<std::int64_t> steps = 0;

/// The address and the size of the storage, behind any wrapper. Nothing if it has no memory on CPU.
std::optional<std::pair<std::uintptr_t, std::size_t>> memory_of(py::handle object) {
  const at::Tensor tensor = unwrap(THPVariable_Unpack(object.ptr()));
  if (!tensor.is_cpu() || !why_unwrappable(tensor).empty() || tensor._is_zerotensor()) return std::nullopt;
  const c10::Storage& storage = tensor.storage();
  return std::pair(reinterpret_cast<std::uintptr_t>(storage.mutable_data()), storage.nbytes());
}

}  // namespace

void offer_launches(Interpreter& python, py::module_& module) {
  python.kernel_steps = [] { return steps.load(); };
  module.def("memory_of", memory_of);
  module.def("end_launch", [](std::int64_t its_steps) {
    steps += its_steps;
    RECORD_USER_SCOPE(kLaunchEvent);
  });
}

}  // namespace opvet
