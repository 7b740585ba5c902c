#include "kernels/cpu/control_group.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "kernels/cpu/threads.h"
#include "tests/support/files.h"

namespace floorline::cpu {
namespace {

// Stands in for /proc/self and /sys/fs/cgroup.
class PlantedGroups : public testing::Test {
 protected:
  void mount(std::string_view root, std::string_view folder, std::string_view type, std::string_view options) {
    mounts_ += fmt::format("30 25 0:26 {} {} rw,nosuid shared:9 - {} cgroup {}\n", root,
                           (scratch_.path() / folder).string(), type, options);
  }

  void write(const std::filesystem::path& file, std::string_view text) const {
    std::filesystem::create_directories(scratch_.path() / file.parent_path());
    scratch_.write(file.string(), text);
  }

  ControlGroup member_of(std::string_view groups) const {
    write("mountinfo", mounts_);
    write("cgroup", groups);
    return ControlGroup(scratch_.path());
  }

 private:
  test::ScratchFolder scratch_;
  std::string mounts_ = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n";
};

TEST_F(PlantedGroups, InV2TheLeastLimitAboveTheProcessHolds) {
  mount("/", "v2", "cgroup2", "rw");
  write("v2/cpu.stat", "usage_usec 5\n");
  write("v2/job/cpu.max", "150000 100000\n");
  write("v2/job/cpu.stat", "usage_usec 5\nnr_throttled 7\n");
  write("v2/job/memory.max", "max\n");
  write("v2/job/step/cpu.max", "max 100000\n");
  write("v2/job/step/memory.max", "4096\n");
  write("v2/other/cpu.max", "10000 100000\n");
  const ControlGroup group = member_of("0::/job/step\n");
  EXPECT_EQ(group.processors(), 1.5);
  EXPECT_EQ(group.memory_bytes(), 4096);
  EXPECT_EQ(group.times_throttled(), 7);
}

TEST_F(PlantedGroups, InV1EachControllerHasItsOwnHierarchy) {
  mount("/", "cpuset", "cgroup", "rw,cpuset");
  mount("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct");
  mount("/", "memory", "cgroup", "rw,memory");
  mount("/", "unified", "cgroup2", "rw");
  for (const auto& [folder, quota] : {std::pair("cpu,cpuacct/", "-1\n"), {"cpu,cpuacct/a/", "100000\n"}}) {
    write(folder + std::string("cpu.cfs_quota_us"), quota);
    write(folder + std::string("cpu.cfs_period_us"), "50000\n");
  }
  write("cpu,cpuacct/a/cpu.stat", "nr_periods 9\nnr_throttled 3\n");
  write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("memory/b:c/memory.limit_in_bytes", "8192\n");
  const ControlGroup group = member_of("5:cpuset:/x\n4:memory:/b:c\n2:cpu,cpuacct:/a\n0::/\n");
  EXPECT_EQ(group.processors(), 2);
  EXPECT_EQ(group.memory_bytes(), 8192);
  EXPECT_EQ(group.times_throttled(), 3);
}

TEST_F(PlantedGroups, AContainerSeesItsOwnGroupAtTheMountPoint) {
  mount("/docker/1f", "memory", "cgroup", "rw,memory");
  write("memory/memory.limit_in_bytes", "8192\n");
  write("memory/memory.stat", "cache 0\nhierarchical_memory_limit 4096\n");
  EXPECT_EQ(member_of("4:memory:/docker/1f\n").memory_bytes(), 4096);
  EXPECT_EQ(member_of("4:memory:/docker/2e\n").memory_bytes(), std::nullopt);
}

TEST_F(PlantedGroups, WithNoneThereIsNoLimit) {
  const ControlGroup group = member_of("");
  EXPECT_EQ(group.processors(), std::nullopt);
  EXPECT_EQ(group.memory_bytes(), std::nullopt);
}

TEST(DefaultThreads, FitTheQuotaUnlessTheyAreNamed) {
  const int all = available_threads(std::nullopt), within_quota = std::getenv("OMP_NUM_THREADS") ? all : 1;
  EXPECT_EQ(available_threads(0.5), within_quota);
  EXPECT_EQ(available_threads(1.9), within_quota);
  EXPECT_EQ(available_threads(1e9), all);
}

}  // namespace
}  // namespace floorline::cpu
