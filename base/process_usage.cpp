#include "base/process_usage.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace floorline {
namespace {

int64_t earlier_peak_bytes = 0;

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
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  return {.waited_seconds = std::max(0.0, waited_seconds(process_) - waited_before_seconds_), .seconds = seconds};
}

// Not getrusage(), whose peak starts at that of the process that launched this one.
int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kibibytes;
  return std::max(kibibytes * 1024, earlier_peak_bytes);
}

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

}  // namespace floorline
