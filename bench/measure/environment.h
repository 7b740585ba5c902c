#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/device.h"

namespace floorline {

// What it takes to repeat a measurement.
struct Environment {
  std::string version;
  std::string commit;
  std::vector<std::string> command;
  std::string date;
  std::string system;
  std::string host;
  std::string slurm_job;        // Such as 1234, or 1234_5 in an array.
  std::string visible_devices;  // CUDA_VISIBLE_DEVICES, among which a GPU's index counts.
  DeviceInfo cpu;
  DeviceInfo device;
  std::vector<std::pair<std::string, std::string>> versions;
  std::optional<Ceilings> ceilings;
  int64_t process_peak_bytes = 0;
};

std::string utc_date();  // Now, as in ISO 8601.

// Starts the process's peak anew, after work that is not the model's.
void forget_peak_memory();
void leave_out_of_peak_memory(const std::function<void()>& work);  // And keeps the peak from before it.

Environment describe_environment(const Device& device, std::vector<std::string> command,
                                 std::optional<Ceilings> ceilings);

}  // namespace floorline
