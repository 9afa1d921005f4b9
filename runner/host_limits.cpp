#include "runner/host_limits.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace opvet {
namespace {

namespace fs = std::filesystem;

/// In MiB: for libtorch and Python, which the processes share, and for the run's results.
constexpr std::int64_t kReserved = 512;
constexpr std::int64_t kLeastForAWorker = 256;

/// The number at this place in the file. Nothing for `max` and -1, which both mean no limit.
std::optional<std::int64_t> number_in(const fs::path& file, int place = 0) {
  std::ifstream words(file);
  std::int64_t number = 0;
  for (int i = 0; i <= place; ++i) words >> number;
  return words && number > 0 ? std::optional(number) : std::nullopt;
}

void apply_quotas(const fs::path& group, HostLimits& limits) {
  const auto limit_cpus = [&](std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
    if (quota && period)
      limits.cpus = static_cast<int>(std::min<std::int64_t>(limits.cpus, ((*quota - 1) / *period) + 1));
  };
  limit_cpus(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1));
  limit_cpus(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us"));
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const auto bytes = number_in(group / file))
      limits.memory = std::min(*bytes >> 20, limits.memory.value_or(INT64_MAX));
  }
}

}  // namespace

int HostLimits::default_jobs() const {
  if (!memory) return cpus;
  return static_cast<int>(std::clamp<std::int64_t>((*memory - kReserved) / kLeastForAWorker, 1, cpus));
}

std::int64_t HostLimits::default_memory_limit(int jobs, std::int64_t usual) const {
  return memory ? std::clamp((*memory - kReserved) / jobs, kLeastForAWorker, usual) : usual;
}

HostLimits host_limits(const fs::path& root) {
  cpu_set_t cpus;
  HostLimits limits{sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1};
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is `0::/path` in version 2, and `4:cpu,cpuacct:/path` in version 1.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    // A container may see only its own group, at the top, so every folder on the way counts.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    apply_quotas(group, limits);
    for (const fs::path& name : fs::path(path).relative_path()) apply_quotas(group /= name, limits);
  }
  return limits;
}

}  // namespace opvet
