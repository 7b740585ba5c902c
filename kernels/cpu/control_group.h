#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace floorline::cpu {

// What a process's container or job allows it, under cgroup v1, v2 or a mix of the two. A group's limit binds all the
// groups below it.
class ControlGroup {
 public:
  explicit ControlGroup(const std::filesystem::path& process = "/proc/self");

  std::optional<int64_t> memory_bytes() const;
  std::optional<double> processors() const;  // The CPU quota.
  int64_t times_throttled() const;           // How often that quota has run out so far.

 private:
  // The process's own group, then each one above it that is in sight.
  std::vector<std::filesystem::path> cpu_folders_;
  std::vector<std::filesystem::path> memory_folders_;
};

}  // namespace floorline::cpu
