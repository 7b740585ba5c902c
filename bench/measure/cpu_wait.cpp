#include "bench/measure/cpu_wait.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace floorline {
namespace {

double waited_seconds(pid_t process) {
  double seconds = 0;
  std::error_code ended;
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), ended)) {
    double running_ns = 0, waiting_ns = 0;
    std::ifstream(thread.path() / "schedstat") >> running_ns >> waiting_ns;
    seconds += waiting_ns / 1e9;
  }
  return seconds;
}

}  // namespace

CpuWaitMeter::CpuWaitMeter(pid_t process) : process_(process), waited_before_seconds_(waited_seconds(process)) {}

CpuWait CpuWaitMeter::so_far() const {
  const double seconds = watch_.seconds();
  return {.waited_seconds = std::max(0.0, waited_seconds(process_) - waited_before_seconds_), .seconds = seconds};
}

}  // namespace floorline
