#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>

// What Linux counts of a process: its time in line for a processor, and its peak memory.

namespace floorline {

// Over this, other work has had the processors, which can slow every run alike and so not show in their spread.
inline constexpr double kBusyWaitShare = 0.15;

// How long a process's threads stood in line for a processor, all together, during some span of time.
struct CpuWait {
  double waited_seconds = 0;
  double seconds = 0;

  void add(const CpuWait& later) { waited_seconds += later.waited_seconds, seconds += later.seconds; }

  // Waking a thread takes a moment on any machine, so a span too short to hide that counts as a longer one.
  double share() const { return waited_seconds / std::max(seconds, kShortestSeconds); }
  bool is_busy() const { return share() > kBusyWaitShare; }

  static constexpr double kShortestSeconds = 0.005;
};

class CpuWaitMeter {
 public:
  explicit CpuWaitMeter(pid_t process = getpid());

  CpuWait so_far() const;

 private:
  pid_t process_;
  double waited_before_seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

int64_t peak_resident_bytes();

// Starts the process's peak anew, after work that is not the model's.
void forget_peak_memory();
void leave_out_of_peak_memory(const std::function<void()>& work);  // And keeps the peak from before it.

}  // namespace floorline
