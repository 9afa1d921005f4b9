// How much of the machine this process may use. In a container that is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace opvet {

struct HostLimits {
  int cpus = 1;
  std::optional<std::int64_t> memory;  ///< MiB.

  /// One for each CPU, as far as the memory goes.
  int default_jobs() const;
  /// What each of this many workers may allocate, in MiB, so that the system kills none. At most `usual`.
  std::int64_t default_memory_limit(int jobs, std::int64_t usual) const;
};

/// The CPUs of its affinity mask, and the tightest quotas of its cgroup and of those above it, in either
/// version of cgroups. `root` is where `proc` and `sys` are.
HostLimits host_limits(const std::filesystem::path& root = "/");

}  // namespace opvet
