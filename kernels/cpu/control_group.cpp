#include "kernels/cpu/control_group.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace floorline::cpu {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& names, const std::string& name) {
  return (',' + names + ',').find(',' + name + ',') != std::string::npos;
}

struct Membership {
  fs::path group;
  bool is_v1 = false;
};

// A line is "ID:CONTROLLERS:GROUP". That of v2 lists none, and has those that no v1 hierarchy has taken.
std::optional<Membership> membership_in(const fs::path& process, const std::string& controller) {
  std::optional<Membership> unified;
  std::ifstream lines(process / "cgroup");
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    if (lists(controllers, controller)) return Membership{group, true};
    if (controllers.empty()) unified = {group};
  }
  return unified;
}

// A container may see only its own part of the hierarchy, which the mount's root then names.
std::vector<fs::path> folders_of(const fs::path& process, const std::string& controller) {
  const std::optional<Membership> member = membership_in(process, controller);
  std::vector<fs::path> folders;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; member && std::getline(mounts, line);) {
    std::string skipped, root, mount_point, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> mount_point;
    std::istringstream(line.substr(line.find(" - ") + 1)) >> skipped >> type >> skipped >> options;
    if (member->is_v1 ? type != "cgroup" || !lists(options, controller) : type != "cgroup2") continue;
    const fs::path below = member->group.lexically_relative(root);
    if (below.empty() || *below.begin() == "..") continue;
    folders = {mount_point};
    for (const fs::path& name : below)
      if (name != ".") folders.insert(folders.begin(), folders.front() / name);
  }
  return folders;
}

// None for "max" or -1, which mean no limit.
std::optional<int64_t> limit_in(const fs::path& file, int word = 0) {
  std::ifstream words(file);
  int64_t number = 0;
  for (int i = 0; i <= word; ++i) words >> number;
  return words && number > 0 ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> statistic_in(const fs::path& file, std::string_view name) {
  std::ifstream lines(file);
  int64_t number = 0;
  for (std::string word; lines >> word >> number;)
    if (word == name) return number;
  return std::nullopt;
}

template <typename Number>
void lower(std::optional<Number>& least, std::optional<Number> other) {
  if (other) least = std::min(*other, least.value_or(*other));
}

std::optional<double> share_of(std::optional<int64_t> quota_us, std::optional<int64_t> period_us) {
  return quota_us && period_us ? std::optional(1.0 * *quota_us / *period_us) : std::nullopt;
}

}  // namespace

ControlGroup::ControlGroup(const fs::path& process)
    : cpu_folders_(folders_of(process, "cpu")), memory_folders_(folders_of(process, "memory")) {}

std::optional<int64_t> ControlGroup::memory_bytes() const {
  std::optional<int64_t> least;
  for (const fs::path& folder : memory_folders_) {
    lower(least, limit_in(folder / "memory.max"));
    lower(least, limit_in(folder / "memory.limit_in_bytes"));
    lower(least, statistic_in(folder / "memory.stat", "hierarchical_memory_limit"));  // Also of groups out of sight.
  }
  return least;
}

std::optional<double> ControlGroup::processors() const {
  std::optional<double> least;
  for (const fs::path& folder : cpu_folders_) {
    lower(least, share_of(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1)));
    lower(least, share_of(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us")));
  }
  return least;
}

int64_t ControlGroup::times_throttled() const {
  int64_t times = 0;
  for (const fs::path& folder : cpu_folders_) times += statistic_in(folder / "cpu.stat", "nr_throttled").value_or(0);
  return times;
}

}  // namespace floorline::cpu
