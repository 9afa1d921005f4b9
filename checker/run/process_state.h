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
  /// Reads again just those that a call's context sets: the seed, the default dtype and autocast.
  void read_context();
  /// The names of those that differ: `grad mode`, `the default dtype`.
  std::vector<std::string_view> changes_since(const ProcessState& before) const;
  /// Puts them back, but for the generator, which each execution seeds anew.
  void restore(const ProcessState& now) const;

 private:
  std::array<std::int64_t, kSettings> values_{};
};

}  // namespace opvet
