// The settings of PyTorch and of the processor that an operator can leave changed.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace opvet {

class ProcessState {
 public:
  static constexpr std::size_t kSettings = 17;

  void read();
  /// The names of those that have changed since: `grad mode`, `the default dtype`.
  std::vector<std::string_view> changes() const;
  /// Puts them back, but for the generator, which each execution seeds anew.
  void restore() const;

 private:
  std::array<std::int64_t, kSettings> values_{};
};

}  // namespace opvet
