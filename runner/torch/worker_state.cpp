#include "runner/torch/worker_state.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/SavedTensorHooks.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/forward_grad.h>

#include <cfenv>
#include <cstring>
#include <limits>

#include "model/random.h"
#include "runner/last_rites.h"

namespace opvet {
namespace {

/// Puts a fence on both sides of each block and checks it when the block is freed. An overrun is then the
/// crash of the call that made it, and not of some later one that meets the damaged heap.
class FencedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, release, c10::kCPU};
    TORCH_CHECK(bytes < std::numeric_limits<std::size_t>::max() / 2, "cannot allocate ", bytes, " bytes");
    char* block = nullptr;
    try {
      block = static_cast<char*>(c10::alloc_cpu(bytes + (2 * kFence)));
    } catch (const c10::Error&) {
      die_if_out_of_memory();
      throw;
    }
    char* data = block + kFence;
    std::memcpy(block, &bytes, sizeof bytes);
    std::memset(block + sizeof bytes, kPaint, kFence - sizeof bytes);
    std::memset(data + bytes, kPaint, kFence);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static constexpr std::size_t kFence = 64;  ///< libtorch's alignment.
  static constexpr char kPaint = 0x5a;

  static bool is_painted(const char* start, std::size_t bytes) {
    return *start == kPaint && std::memcmp(start, start + 1, bytes - 1) == 0;
  }

  static void release(void* data) {
    if (data == nullptr) return;
    char* block = static_cast<char*>(data) - kFence;
    std::size_t bytes = 0;
    std::memcpy(&bytes, block, sizeof bytes);
    if (!is_painted(block + sizeof bytes, kFence - sizeof bytes) ||
        !is_painted(block + kFence + bytes, kFence)) {
      die("it wrote outside a tensor's memory");
    }
    c10::free_cpu(block);
  }
};

bool flushes_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  return smallest / 2 == 0;
}

}  // namespace

void prepare_libtorch() {
  static auto* const allocator = new FencedAllocator;
  c10::SetCPUAllocator(allocator, /*priority=*/1);
  at::set_num_threads(1);
}

std::uint64_t global_state_fingerprint() {
  const at::Context& context = at::globalContext();
  std::uint64_t hash =
      mix(static_cast<std::uint64_t>(std::fegetround()), static_cast<std::uint64_t>(at::get_num_threads()));
  for (const bool flag :
       {flushes_denormals(), context.deterministicAlgorithms(), context.userEnabledMkldnn(),
        context.userEnabledNNPACK(), context.userEnabledFlashSDP(), context.userEnabledMathSDP(),
        torch::autograd::AnomalyMode::is_enabled(), at::SavedTensorDefaultHooks::is_enabled(),
        c10::impl::TorchDispatchModeTLS::stack_len() > 0,
        torch::autograd::ForwardADLevel::try_get_by_idx(0) != nullptr}) {
    hash = mix(hash, flag ? 1 : 0);
  }
  return hash;
}

}  // namespace opvet
