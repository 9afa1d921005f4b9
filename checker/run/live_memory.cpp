#include "checker/run/live_memory.h"

#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <limits>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace opvet {
namespace {

/// It outlives each count, as the tensors that it served may.
class CountingAllocator final : public c10::Allocator {
 public:
  static CountingAllocator& instance() {
    static auto* const allocator = new CountingAllocator;
    return *allocator;
  }

  void start(c10::Allocator* inner) {
    const std::scoped_lock lock(mutex_);
    inner_ = inner;
    counted_ = std::this_thread::get_id();
    sizes_.clear();
    bytes_ = 0;
  }

  std::int64_t bytes() const { return bytes_; }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = inner_.load()->raw_allocate(bytes);
    const std::scoped_lock lock(mutex_);
    if (data != nullptr && std::this_thread::get_id() == counted_)
      bytes_ += sizes_[data] = static_cast<std::int64_t>(bytes);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    CountingAllocator& self = instance();
    {
      const std::scoped_lock lock(self.mutex_);
      if (const auto entry = self.sizes_.extract(data)) self.bytes_ -= entry.mapped();
    }
    self.inner_.load()->raw_deallocate(data);
  }

  std::mutex mutex_;
  std::atomic<c10::Allocator*> inner_ = nullptr;
  std::thread::id counted_;
  std::unordered_map<void*, std::int64_t> sizes_;
  std::atomic<std::int64_t> bytes_ = 0;
};

}  // namespace

LiveMemory::LiveMemory() : outer_(c10::GetCPUAllocator()) {
  CountingAllocator& counter = CountingAllocator::instance();
  counter.start(outer_);
  // libtorch does not tell the priority of its allocator, and a higher one could never be lowered again.
  c10::SetCPUAllocator(&counter, priority_);
  while (c10::GetCPUAllocator() != &counter && priority_ < std::numeric_limits<std::uint8_t>::max())
    c10::SetCPUAllocator(&counter, ++priority_);
}

LiveMemory::~LiveMemory() { c10::SetCPUAllocator(outer_, priority_); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it means nothing without a LiveMemory.
std::int64_t LiveMemory::bytes() const { return CountingAllocator::instance().bytes(); }

}  // namespace opvet
