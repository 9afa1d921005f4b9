// A wrapper's storage holds no data. It points into reserved, inaccessible pages, so touching it faults. The
// handler logs the access, copies the real bytes in and lets the code go on; at the next dispatched call the
// bytes are copied back and the pages are closed again.
//
// A storage that throws would be simpler, but is_alias_of and the overlap checks trip it falsely, it aborts
// inside noexcept, and each access hides those behind it. Pages have none of these faults. They work on CPU
// only, and cannot see a pointer that is never dereferenced; where libtorch has a hook for taking a mutable
// pointer, that is watched too.
#pragma once

#include <c10/core/Storage.h>

namespace opvet {

class ShadowStorage final : public c10::StorageImpl {
 public:
  explicit ShadowStorage(c10::Storage real);

  /// The one shadow of `real`, so that tensors that alias still do once they are wrapped.
  static c10::Storage of(const c10::Storage& real);

  /// Null if the storage is not a shadow.
  static ShadowStorage* cast(const c10::Storage& storage);

  /// Copies back what was written through opened pages, and closes them.
  static void settle();

  /// Points every shadow at its real bytes. Checked code may have kept a wrapper, and soon nothing handles
  /// its faults.
  static void unguard_all();

  /// Opens the pages of the shadow that holds the address, if any does.
  static bool handle_fault(const void* address);

  const c10::Storage& real() const { return real_; }

  /// A new shadow is private: it is scratch memory that a factory made under the mode, and it points at the
  /// real bytes. It is guarded from the moment that it may depend on a wrapped argument.
  bool is_guarded() const { return guarded_; }
  void guard();

  /// Follows the real storage after a kernel resized it.
  void follow_real();

  /// Hands the real storage any memory that this one was given behind the dispatcher.
  void adopt_replaced_data();

  void release_resources() override;

 private:
  void point();
  void arm();
  void note_access();
  void close();

  c10::Storage real_;
  char* pages_ = nullptr;
  std::size_t reserved_ = 0;
  void* pointed_at_ = nullptr;
  bool guarded_ = false;
  bool accessed_ = false;
  bool open_ = false;
};

/// While one lives, SIGSEGV in a shadow's pages is handled; any other goes to the previous handler.
class FaultTrap {
 public:
  FaultTrap();
  ~FaultTrap();
  FaultTrap(const FaultTrap&) = delete;
  FaultTrap& operator=(const FaultTrap&) = delete;
};

}  // namespace opvet
