#pragma once

#include <optional>

#include "bench/measure/sampling.h"
#include "kernels/device.h"

namespace floorline {

struct Rates {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

// A shared host has slow spells, in which runs are steady and no thread waits. So a CPU's ceilings are measured before
// and after the runs, as a control. A GPU tells its clocks instead, and too few runs are no evidence anyway.
bool is_worth_gauging(const DeviceInfo& device, std::optional<int> runs);
Rates gauge(const Device& cpu);
Rates lower_of(const Rates& a, const Rates& b);

}  // namespace floorline
