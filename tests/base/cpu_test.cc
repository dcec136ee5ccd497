#include "base/cpu.h"

#include <gtest/gtest.h>

#include "base/resources.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed {
namespace {

TEST(CpuLevel, AnUnknownNameListsTheKnownOnes) {
  EXPECT_EQ(parse_cpu_level("avx512"), CpuLevel::kAvx512);
  EXPECT_ERROR(parse_cpu_level("sse"), kInvalidArgument, "'sse'; use portable, avx2 or avx512");
}

TEST(CgroupLimits, TheTightestV2LimitOnTheWayUpCountsRoundedUp) {
  const test::TempFolder system;
  system.write("proc/self/cgroup", "0::/pods/job\n");
  system.write("sys/fs/cgroup/pods/job/cpu.max", "max 100000\n");
  system.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  system.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).cpus, 3);

  system.write("sys/fs/cgroup/pods/job/memory.max", "1000000\n");
  system.write("sys/fs/cgroup/pods/memory.max", "max\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).memory_bytes, 1'000'000);
}

TEST(CgroupLimits, TheSmallerOfMemoryHighAndMemoryMaxCountsAtEveryLevel) {
  const test::TempFolder system;
  system.write("proc/self/cgroup", "0::/job/step\n");
  system.write("sys/fs/cgroup/job/step/memory.max", "3000\n");
  system.write("sys/fs/cgroup/job/step/memory.high", "max\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).memory_bytes, 3000);
  system.write("sys/fs/cgroup/job/step/memory.high", "2000\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).memory_bytes, 2000);
  system.write("sys/fs/cgroup/job/memory.high", "1000\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).memory_bytes, 1000);
}

TEST(CgroupLimits, AV1ContainerFindsItsLimitAtTheMountPoint) {
  const test::TempFolder system;
  system.write("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  system.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  system.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).cpus, 4);

  system.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CgroupLimits::read(system.path()).cpus, std::nullopt);
}

}  // namespace
}  // namespace sparsefeed
