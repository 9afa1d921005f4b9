#include "runner/torch/worker_state.h"

#include <ATen/Parallel.h>
#include <ATen/SavedTensorHooks.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <c10/util/Flags.h>
#include <torch/csrc/autograd/forward_grad.h>

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "model/random.h"
#include "runner/sanitizer.h"
#include "runner/worker_death.h"

C10_DECLARE_bool(caffe2_cpu_allocator_do_junk_fill);
C10_DECLARE_bool(caffe2_cpu_allocator_do_zero_fill);

namespace opvet {
namespace {

std::atomic<std::int64_t> allocated = 0;
std::atomic<std::int64_t> freed = 0;

/// Puts a fence on both sides of each block and checks it when the block is freed. An overrun is then the
/// crash of the call that made it, and not of some later one that meets the damaged heap.
class FencedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, release, c10::kCPU};
    // Not posix_memalign, which bypasses malloc's quick caches and leaves splinters that slow every later
    // call.
    void* block = padded(bytes) > bytes ? std::malloc(padded(bytes)) : nullptr;
    if (block == nullptr) die_if_out_of_memory();
    TORCH_CHECK(block != nullptr, "cannot allocate ", bytes, " bytes");
    allocated.fetch_add(static_cast<std::int64_t>(bytes), std::memory_order_relaxed);
    char* data = static_cast<char*>(block) + kFence;
    data += (c10::gAlignment - (reinterpret_cast<std::uintptr_t>(data) % c10::gAlignment)) % c10::gAlignment;
    *header_of(data) = {block, bytes, kPaint};
    fill(data, bytes);
    std::memcpy(data + bytes, kPaint.data(), kPaint.size());
    mark_fences(data, bytes, forbid_access);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  static void check(const c10::DataPtr& memory) {
    void* data = memory.get_context();
    if (memory.get_deleter() == release && data != nullptr)
      mark_fences(data, checked(data).bytes, forbid_access);
  }

 private:
  using Paint = std::array<char, 48>;

  /// It lies just before the data, and the paint is repeated just after.
  struct Header {
    void* block;
    std::size_t bytes;
    Paint paint;
  };

  static constexpr std::size_t kFence = sizeof(Header);
  static constexpr Paint kPaint = [] {
    Paint paint{};
    paint.fill(0x5a);
    return paint;
  }();

  static std::size_t padded(std::size_t bytes) { return bytes + (2 * kFence) + c10::gAlignment; }
  static Header* header_of(void* data) { return static_cast<Header*>(data) - 1; }

  /// As libtorch's own allocator does.
  static void fill(char* data, std::size_t bytes) {
    constexpr std::uint32_t kJunk = 0x7fedbeef;  // A NaN.
    if (FLAGS_caffe2_cpu_allocator_do_zero_fill) std::memset(data, 0, bytes);
    if (FLAGS_caffe2_cpu_allocator_do_junk_fill)
      std::wmemset(reinterpret_cast<wchar_t*>(data), kJunk, (bytes + sizeof kJunk - 1) / sizeof kJunk);
  }

  /// AddressSanitizer would otherwise take the padding for part of the tensor, and miss an overrun into it.
  static void mark_fences(void* data, std::size_t bytes, void (*mark)(const void*, std::size_t)) {
    char* const end = static_cast<char*>(data) + bytes;
    mark(end, static_cast<std::size_t>(static_cast<char*>(header_of(data)->block) + padded(bytes) - end));
    mark(header_of(data), kFence);
  }

  /// It leaves the fences open to access.
  static const Header& checked(void* data) {
    const Header& header = *header_of(data);
    allow_access(&header, kFence);
    if (header.paint == kPaint) mark_fences(data, header.bytes, allow_access);
    if (header.paint != kPaint ||
        std::memcmp(static_cast<char*>(data) + header.bytes, kPaint.data(), kPaint.size()) != 0) {
      die("it wrote outside a tensor's memory");
    }
    return header;
  }

  static void release(void* data) {
    if (data == nullptr) return;
    const Header& header = checked(data);
    freed.fetch_add(static_cast<std::int64_t>(header.bytes), std::memory_order_relaxed);
    std::free(header.block);
  }
};

/// LLVM's OpenMP makes this file in each process, and a killed worker leaves it behind. If that one was still
/// empty, the next process with the same id dies of SIGBUS while it reads it.
void remove_openmp_registration() {
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", getpid(), getuid()).c_str());
}

}  // namespace

void prepare_libtorch() {
  // Every execution allocates what the last one freed. glibc would merge its fast bins, and give the pages
  // back to the system, thousands of times a second.
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  static auto* const allocator = new FencedAllocator;
  c10::SetCPUAllocator(allocator, /*priority=*/1);
  remove_openmp_registration();
  at::set_num_threads(1);
  remove_openmp_registration();
}

void check_fences(const c10::DataPtr& memory) { FencedAllocator::check(memory); }

std::int64_t bytes_allocated() { return allocated; }
std::int64_t bytes_in_use() { return allocated - freed; }

std::uint64_t global_state_fingerprint() {
  std::uint64_t hash = 0;
  for (const bool flag :
       {at::SavedTensorDefaultHooks::is_enabled(), c10::impl::TorchDispatchModeTLS::stack_len() > 0,
        torch::autograd::ForwardADLevel::try_get_by_idx(0) != nullptr}) {
    hash = mix(hash, flag ? 1 : 0);
  }
  return hash;
}

}  // namespace opvet
