#pragma once

#include "bench/result/result.h"
#include "engine/runtime/runner.h"

// What is known of a loaded batch without running it: its shape, its cost and its memory.

namespace floorline {

Measurement describe_work(const Runner& runner, Probe probe);
Pass& pass_of(Measurement& measurement, const Phase& phase);  // A forward pass is the whole run.

std::vector<Figures> arena_by_step(const Plan& plan);  // Each has only the figures of memory.
ArenaPeak arena_peak(const Plan& plan);

}  // namespace floorline
