#include "bench/measure/environment.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "base/environment_variables.h"
#include "floorline_commit.h"

namespace floorline {
namespace {

int64_t earlier_peak_bytes = 0;

// Not getrusage(), whose peak starts at that of the process that launched this one.
int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kibibytes;
  return std::max(kibibytes * 1024, earlier_peak_bytes);
}

std::string slurm_job() {
  const std::string task = first_set({"SLURM_ARRAY_TASK_ID"});
  return first_set({"SLURM_ARRAY_JOB_ID", "SLURM_JOB_ID"}) + (task.empty() ? "" : '_' + task);
}

}  // namespace

std::string utc_date() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

void forget_peak_memory() {
  earlier_peak_bytes = 0;
  std::ofstream("/proc/self/clear_refs") << 5;
}

void leave_out_of_peak_memory(const std::function<void()>& work) {
  const int64_t peak_bytes = peak_resident_bytes();
  work();
  forget_peak_memory();
  earlier_peak_bytes = peak_bytes;
}

Environment describe_environment(const Device& device, std::vector<std::string> command,
                                 std::optional<Ceilings> ceilings) {
  utsname system{};
  uname(&system);
  return {.version = FLOORLINE_VERSION,
          .commit = FLOORLINE_COMMIT,
          .command = std::move(command),
          .date = utc_date(),
          .system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .host = system.nodename,
          .slurm_job = slurm_job(),
          .visible_devices = first_set({"CUDA_VISIBLE_DEVICES"}),
          .cpu = device.info().kind == DeviceKind::kCpu ? device.info() : open_cpu(0)->info(),
          .device = device.info(),
          .versions = device.versions(),
          .ceilings = std::move(ceilings),
          .process_peak_bytes = peak_resident_bytes()};
}

}  // namespace floorline
