#pragma once

#include <cstdint>

#include "kernels/variant.h"

namespace floorline::cuda {

// The least work that needs every block to have finished one step before the next begins: in each step, a block takes
// its neighbour's count and adds 1. So after n steps every count is n, unless a block has run ahead.
struct Relay {
  int32_t* counts = nullptr;    // [2][blocks], from zeros. Step s reads row s % 2, and writes the other.
  int32_t* arrivals = nullptr;  // At grid barriers, from zero.
  int blocks = 0;
  int steps = 0;
};

// Keeps the stream busy for some milliseconds, in which the host queues what follows.
void give_the_host_a_head_start(const LaunchContext& context);

void relay_across_kernels(const Relay& relay, const LaunchContext& context);   // A kernel for each step.
void relay_across_barriers(const Relay& relay, const LaunchContext& context);  // One kernel, with grid barriers.

}  // namespace floorline::cuda
