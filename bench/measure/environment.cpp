#include "bench/measure/environment.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/environment_variables.h"
#include "base/json_value.h"
#include "floorline_commit.h"

namespace floorline {
namespace {

std::string slurm_job() {
  const std::string task = first_set({"SLURM_ARRAY_TASK_ID"});
  return first_set({"SLURM_ARRAY_JOB_ID", "SLURM_JOB_ID"}) + (task.empty() ? "" : '_' + task);
}

}  // namespace

std::string utc_date() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

Environment describe_environment(const Device& device, std::vector<std::string> command,
                                 std::optional<Ceilings> ceilings) {
  utsname system{};
  uname(&system);
  const auto versions = device.versions();
  return {.version = FLOORLINE_VERSION,
          .commit = FLOORLINE_COMMIT,
          .date = utc_date(),
          .system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .host = system.nodename,
          .command = std::move(command),
          .slurm_job = unless_empty(slurm_job()),
          .visible_devices = unless_empty(first_set({"CUDA_VISIBLE_DEVICES"})),
          .cpu = device.info().kind == DeviceKind::kCpu ? device.info() : open_cpu(0)->info(),
          .device = device.info(),
          .versions = {versions.begin(), versions.end()},
          .ceilings = std::move(ceilings),
          .process_peak_bytes = peak_resident_bytes()};
}

}  // namespace floorline
