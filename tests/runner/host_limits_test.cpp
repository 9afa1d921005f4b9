#include "runner/host_limits.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>

namespace opvet {
namespace {

namespace fs = std::filesystem;

HostLimits limits_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  std::string root = ::testing::TempDir() + "cgroups-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  const auto write = [&](const fs::path& file, const std::string& text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  };
  write("proc/self/cgroup", groups);
  for (const auto& [file, text] : files) write("sys/fs/cgroup/" + file, text);
  const HostLimits limits = host_limits(root);
  fs::remove_all(root);
  return limits;
}

int all_cpus() { return host_limits("/nowhere").cpus; }

TEST(HostLimits, TheTightestQuotaOnTheWayToTheGroupCounts) {
  const HostLimits limits = limits_with("0::/pods/mine", {{"pods/cpu.max", "50000 100000"},
                                                          {"pods/memory.max", "4294967296"},
                                                          {"pods/mine/cpu.max", "max 100000"},
                                                          {"pods/mine/memory.max", "2147483648"},
                                                          {"pods/other/memory.max", "1048576"}});
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory, 2048);
}

TEST(HostLimits, VersionOneIsReadWhereAContainerSeesOnlyItsOwnGroup) {
  const HostLimits limits = limits_with("5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc",
                                        {{"cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                                         {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                                         {"memory/memory.limit_in_bytes", "1073741824"}});
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory, 1024);
}

TEST(HostLimits, WithoutAQuotaEveryCpuCounts) {
  const HostLimits limits = limits_with("0::/\n4:cpu:/", {{"cpu.max", "max 100000"},
                                                          {"memory.max", "max"},
                                                          {"cpu/cpu.cfs_quota_us", "-1"},
                                                          {"cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.default_jobs(), all_cpus());
  EXPECT_EQ(limits.default_memory_limit(2, 4096), 4096);
}

TEST(HostLimits, PartOfACpuCountsAsOne) {
  EXPECT_EQ(limits_with("0::/", {{"cpu.max", "150000 100000"}}).cpus, std::min(2, all_cpus()));
}

TEST(HostLimits, TheWorkersShareTheMemory) {
  EXPECT_EQ((HostLimits{2, 4096}.default_memory_limit(2, 4096)), 1792);
  EXPECT_EQ((HostLimits{2, 65536}.default_memory_limit(2, 4096)), 4096);
  EXPECT_EQ((HostLimits{64, 2048}.default_jobs()), 6);
  EXPECT_EQ((HostLimits{64, 256}.default_jobs()), 1);
}

}  // namespace
}  // namespace opvet
