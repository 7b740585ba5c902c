#include "bench/measure/gauge.h"

#include <algorithm>

#include "bench/measure/environment.h"

namespace floorline {

bool is_worth_gauging(const DeviceInfo& device, std::optional<int> runs) {
  return device.kind == DeviceKind::kCpu && (!runs || runs >= Schedule().least_runs);
}

Rates gauge(const Device& cpu) {
  Ceilings now;
  leave_out_of_peak_memory([&] { now = cpu.measure_ceilings(Precision::kFp32); });
  return {now.flops_per_second, now.bytes_per_second};
}

Rates lower_of(const Rates& a, const Rates& b) {
  return {std::min(a.flops_per_second, b.flops_per_second), std::min(a.bytes_per_second, b.bytes_per_second)};
}

}  // namespace floorline
