#pragma once

#include <vector>

#include "kernels/device.h"

namespace floorline::test {

// The units that tests can run here. Where the processor lacks AMX, each of its instructions traps, and a signal
// handler decodes and executes it, so the code that is tested is the code that ships. It aborts where a processor would
// fault.
std::vector<Bf16Unit> testable_bf16_units();

}  // namespace floorline::test
