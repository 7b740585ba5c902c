#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bench/cli/options.h"
#include "bench/measure/profile.h"

namespace floorline {

std::filesystem::path nsight_report_file(const Options& options);

// Repeats the work of a `profile` command in a second process, under Nsight Systems or Nsight Compute. The table is
// thus measured with no tool in the way.
class Nsight {
 public:
  // Throws if the tool is missing, or has nothing to look at.
  Nsight(const Options& options, const DeviceInfo& device);

  // Throws if --ncu names no layer of this model.
  void aim(const Profile& profile);

  void record() const;

 private:
  std::vector<std::string> tool_arguments(const std::filesystem::path& report) const;
  std::vector<std::string> own_arguments() const;

  const Options& options_;
  bool has_gpu_;
  std::string tool_;
  std::filesystem::path program_;
  std::filesystem::path report_;
  std::string range_;
};

}  // namespace floorline
