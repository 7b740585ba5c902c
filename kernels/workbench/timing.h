#pragma once

#include <floorline/error.h>

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/clock.h"
#include "kernels/registry/kernel.h"

namespace floorline {

// Which of an op's operands a launch does not find in cache. In a model those are its weights.
enum class Cold { kNothing, kWeights, kEverything };

using HostClock = std::function<int64_t()>;  // In ns.

// How long timing one op may take.
struct TimeLimits {
  double rounds_us = 200e3;  // Beyond the first few, which are always taken.
  double whole_us = INFINITY;
  HostClock clock = now_ns;
};

// A kernel has left the device unusable, for as long as the process lives.
struct KernelCrash : Error {
  KernelCrash(const std::string& message, size_t index) : Error(message), kernel(index) {}

  size_t kernel;
};

// The median time of one launch of each kernel, in µs, on seeded operands of the op's shapes.
//
// The kernels take turns, so that a change in the machine's speed meets all alike. Cold operands rotate through copies
// that add up to twice the last cache, or to 512 MiB. On a GPU a turn is one graph of many launches, or one long
// launch, between two events. A kernel that cannot be prepared has no time, and none has if the operands are too small
// to all be made cold.
//
// The list ends early, though never before the second kernel, where the limit leaves no time for the rest.
std::vector<std::optional<double>> time_kernels(const Op& shapes, std::span<const Kernel> kernels, const Device& device,
                                                Cold cold, KernelOptions options = {}, const TimeLimits& limits = {});

}  // namespace floorline
