// What happened to a tensor's memory, byte for byte.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string_view>
#include <vector>

namespace opvet {

bool has_memory(const at::Tensor& tensor);

/// The same storage, or two over the same memory, as `from_blob` makes.
bool share_memory(const at::Tensor& a, const at::Tensor& b);

/// Two of the dense tensor's elements may have the same address.
bool may_overlap(const at::Tensor& tensor);

/// A defined tensor as it is now.
class Snapshot {
 public:
  explicit Snapshot(const at::Tensor& tensor);

  /// Over the memory that the tensor had.
  const at::Tensor& view() const { return view_; }

  /// What is no longer as it was, such as `values` or `shape`, or nothing.
  std::optional<std::string_view> change(const at::Tensor& tensor, bool with_values = true) const;

 private:
  at::Tensor view_;
  std::vector<std::byte> bytes_;
};

}  // namespace opvet
