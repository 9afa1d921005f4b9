#include "checker/run/surroundings.h"

#include <ATen/ops/full.h>
#include <c10/core/CPUAllocator.h>

#include <cstring>

namespace opvet {
namespace {

/// In elements. The first keeps the alignment, and the second is the widest usual block.
constexpr std::int64_t kBefore = 64;
constexpr std::int64_t kAfter = 4096;

}  // namespace

at::Tensor surrounded(const at::Tensor& tensor, double filler) {
  const std::size_t bytes = tensor.storage().nbytes();
  const bool is_real = tensor.element_size() > 1 && (tensor.is_floating_point() || tensor.is_complex());
  const c10::ScalarType integer = tensor.element_size() == 1   ? at::kByte
                                  : tensor.element_size() == 2 ? at::kShort
                                  : tensor.element_size() == 4 ? at::kInt
                                                               : at::kLong;
  const std::int64_t count = kBefore + (static_cast<std::int64_t>(bytes) / tensor.element_size()) + kAfter;
  auto block = std::make_unique<at::Tensor>(is_real ? at::full({count}, filler, tensor.scalar_type())
                                                    : at::full({count}, filler == 0 ? 0 : 1, integer));
  void* start = static_cast<char*>(block->mutable_data_ptr()) + (kBefore * tensor.element_size());
  if (bytes != 0) std::memcpy(start, tensor.storage().data(), bytes);
  const auto release = [](void* owner) { delete static_cast<at::Tensor*>(owner); };
  return laid_out_like(tensor, c10::Storage(c10::Storage::use_byte_size_t{}, static_cast<std::int64_t>(bytes),
                                            c10::DataPtr(start, block.release(), release, c10::kCPU),
                                            c10::GetCPUAllocator(), /*resizable=*/true));
}

}  // namespace opvet
