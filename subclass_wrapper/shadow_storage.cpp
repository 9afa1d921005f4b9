#include "subclass_wrapper/shadow_storage.h"

#include <c10/core/CPUAllocator.h>
#include <c10/util/flat_hash_map.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>

#include "subclass_wrapper/signal_chain.h"
#include "subclass_wrapper/watch.h"

namespace opvet {
namespace {

/// Address space that is handed out in turn and never mapped unless it is touched, so a shadow costs no
/// system call.
class Arena {
 public:
  Arena() {
    constexpr std::size_t kSmallest = std::size_t{1} << 26;
    for (; size_ >= kSmallest; size_ /= 2) {
      void* mapped = mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (mapped == MAP_FAILED) continue;
      base_ = static_cast<char*>(mapped);
      return;
    }
    TORCH_CHECK(false, "opvet cannot reserve address space for wrapped tensors");
  }

  std::size_t whole_pages(std::size_t bytes) const { return ((bytes / page_) + 1) * page_; }

  char* take(std::size_t bytes) {
    TORCH_CHECK(bytes <= size_, "a tensor of ", bytes, " bytes is too large for opvet to wrap");
    if (used_ + bytes > size_) used_ = 0;
    return base_ + std::exchange(used_, used_ + bytes);
  }

 private:
  char* base_ = nullptr;
  std::size_t size_ = std::size_t{1} << 38;
  std::size_t used_ = 0;
  std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
};

/// Process-wide, as a signal handler must be.
struct Shadows {
  std::recursive_mutex mutex;
  Arena arena;
  ska::flat_hash_map<const c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> by_real;
  std::vector<c10::Storage> accessed;
  std::atomic<bool> any_accessed = false;
};

Shadows& shadows() {
  static auto* const instance = new Shadows;  // Never destroyed: an operator's static may hold a wrapper.
  return *instance;
}

/// Through a template, so that it compiles where libtorch lacks the hook.
template <class Storage>
void watch_mutable_pointer(Storage& storage, void (*hook)(c10::StorageImpl*)) {
  if constexpr (requires { storage.set_materializer(hook); }) {
    if (!storage.has_materializer()) storage.set_materializer(hook);
  }
}

c10::Storage share(c10::StorageImpl* storage) {
  return {c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage)};
}

int trap_depth = 0;
struct sigaction previous_action;

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SEGV_ACCERR && ShadowStorage::handle_fault(info->si_addr)) return;
  if ((previous_action.sa_flags & SA_RESETHAND) == 0 &&
      pass_signal_on(previous_action, signal, info, context))
    return;
  sigaction(SIGSEGV, &previous_action, nullptr);
  static_cast<void>(raise(signal));
}

}  // namespace

ShadowStorage::ShadowStorage(c10::Storage real)
    : c10::StorageImpl(use_byte_size_t{}, 0, c10::DataPtr(nullptr, real.device()), c10::GetCPUAllocator(),
                       /*resizable=*/true),
      real_(std::move(real)) {
  point();
}

c10::Storage ShadowStorage::of(const c10::Storage& real) {
  Shadows& all = shadows();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.by_real.find(real.unsafeGetStorageImpl());
  if (found != all.by_real.end()) {
    if (auto alive = found->second.lock()) return {std::move(alive)};
    all.by_real.erase(found);
  }
  c10::Storage shadow(c10::make_intrusive<ShadowStorage>(real));
  all.by_real.emplace(real.unsafeGetStorageImpl(), shadow.getWeakStorageImpl());
  return shadow;
}

ShadowStorage* ShadowStorage::cast(const c10::Storage& storage) {
  c10::StorageImpl* impl = storage.unsafeGetStorageImpl();
  return impl != nullptr && typeid(*impl) == typeid(ShadowStorage) ? static_cast<ShadowStorage*>(impl)
                                                                   : nullptr;
}

void ShadowStorage::release_resources() {
  c10::StorageImpl::release_resources();
  {
    const std::scoped_lock lock(shadows().mutex);
    const auto found = shadows().by_real.find(real_.unsafeGetStorageImpl());
    if (found != shadows().by_real.end() && found->second.expired()) shadows().by_real.erase(found);
  }
  real_ = {};
}

void ShadowStorage::point() {
  if (guarded_ && real_.device_type() == c10::kCPU) {
    if (pages_ == nullptr || real_.nbytes() > reserved_) {
      const std::scoped_lock lock(shadows().mutex);
      close();
      reserved_ = shadows().arena.whole_pages(real_.nbytes());
      pages_ = shadows().arena.take(reserved_);
    }
    pointed_at_ = pages_;
  } else {
    pointed_at_ = real_.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get();
  }
  set_data_ptr_noswap(c10::DataPtr(pointed_at_, real_.device()));
  set_nbytes(real_.nbytes());
}

void ShadowStorage::guard() {
  if (std::exchange(guarded_, true)) return;
  point();
  // Every kernel for a device takes pointers, and there is no telling one from a composite that reads memory.
  if (real_.device_type() == c10::kCPU || real_.device_type() == c10::kMeta) arm();
}

void ShadowStorage::follow_real() {
  if (!guarded_ || nbytes() != real_.nbytes()) point();
}

void ShadowStorage::adopt_replaced_data() {
  if (_mutable_data_ptr_no_checks().get() == pointed_at_) return;
  const std::scoped_lock lock(shadows().mutex);
  close();
  real_.set_data_ptr_noswap(std::move(_mutable_data_ptr_no_checks()));
  real_.set_nbytes(nbytes());
  point();
}

void ShadowStorage::arm() {
  watch_mutable_pointer(
      *this, [](c10::StorageImpl* storage) { static_cast<ShadowStorage*>(storage)->note_access(); });
}

void ShadowStorage::note_access() {
  {
    const std::scoped_lock lock(shadows().mutex);
    if (std::exchange(accessed_, true)) return;
    shadows().accessed.push_back(share(this));
    shadows().any_accessed = true;
  }
  Watch::report(Rule::CompositeData, {});
}

bool ShadowStorage::handle_fault(const void* address) {
  c10::Storage touched;
  {
    const std::scoped_lock lock(shadows().mutex);
    for (const auto& [real, weak] : shadows().by_real) {
      const auto* shadow = static_cast<const ShadowStorage*>(weak._unsafe_get_target());
      if (address >= shadow->pages_ && address < shadow->pages_ + shadow->reserved_) {
        touched = weak.lock();
        break;
      }
    }
    ShadowStorage* shadow = cast(touched);
    if (shadow == nullptr) return false;
    if (!std::exchange(shadow->open_, true)) {
      if (mprotect(shadow->pages_, shadow->reserved_, PROT_READ | PROT_WRITE) != 0) return false;
      const void* bytes = shadow->real_.data();
      if (bytes != nullptr)
        std::memcpy(shadow->pages_, bytes, std::min(shadow->real_.nbytes(), shadow->reserved_));
    }
  }
  cast(touched)->note_access();
  return true;
}

void ShadowStorage::close() {
  if (!std::exchange(open_, false)) return;
  const std::size_t bytes = std::min(real_.nbytes(), reserved_);
  if (real_.data() != nullptr && std::memcmp(real_.data(), pages_, bytes) != 0)
    std::memcpy(real_.mutable_data(), pages_, bytes);
  madvise(pages_, reserved_, MADV_DONTNEED);
  mprotect(pages_, reserved_, PROT_NONE);
}

void ShadowStorage::settle() {
  Shadows& all = shadows();
  if (!all.any_accessed) return;
  std::vector<c10::Storage> accessed;
  const std::scoped_lock lock(all.mutex);
  accessed.swap(all.accessed);
  all.any_accessed = false;
  for (const c10::Storage& storage : accessed) {
    ShadowStorage* shadow = cast(storage);
    shadow->close();
    shadow->accessed_ = false;
    shadow->arm();
  }
}

void ShadowStorage::unguard_all() {
  const std::scoped_lock lock(shadows().mutex);
  settle();
  std::vector<c10::Storage> alive;
  for (const auto& [real, weak] : shadows().by_real) alive.emplace_back(weak.lock());
  for (const c10::Storage& storage : alive) {
    ShadowStorage* shadow = cast(storage);
    if (shadow != nullptr && std::exchange(shadow->guarded_, false)) shadow->point();
  }
}

FaultTrap::FaultTrap() {
  const std::scoped_lock lock(shadows().mutex);
  if (trap_depth++ > 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &previous_action);
}

FaultTrap::~FaultTrap() {
  const std::scoped_lock lock(shadows().mutex);
  if (--trap_depth > 0) return;
  ShadowStorage::unguard_all();
  sigaction(SIGSEGV, &previous_action, nullptr);
}

}  // namespace opvet
