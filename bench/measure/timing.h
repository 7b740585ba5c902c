#pragma once

#include "bench/measure/run_times.h"
#include "bench/measure/sampling.h"

namespace floorline {

// Around the runs that count, and so around no warm-up. cudaProfilerStart and cudaProfilerStop go with it.
inline constexpr const char* kMeasuredRange = "measure";

// What the timing loop found, with the detail that a profile and the ceilings still need.
struct Runs {
  Measurement measurement;
  Probe probe = Probe::kNone;
  CpuWait wait;                                   // During the runs that count.
  ProbedRuns probed;                              // Empty unless the probe times steps.
  std::vector<std::vector<Activity>> activities;  // With CUPTI, those of one pass of each phase.
};

// A shared host has slow spells, in which runs are steady and no thread waits. So a CPU's ceilings are measured before
// and after the runs, as a control, and `lowest` keeps the lower. A GPU tells its clocks instead, and too few runs are
// no evidence anyway.
void gauge_speed(const Device& device, std::optional<int> runs, std::optional<Rates>& lowest);

// The clock around one run of the batch that `runner` has loaded: the whole run's time, and then that of one pass of
// each phase. Every measurement's latency comes from here.
std::vector<double> time_run(Runner& runner);

// Times that batch, or in the emulator only runs it. Where CUPTI cannot serve, events do.
//
// Probed and unprobed runs take turns, so that they meet the same machine. CUPTI, though, stays in a process once it
// has started, and an attached profiler should see only runs that have ranges: then the unprobed ones all come first.
Runs measure(Runner& runner, const Schedule& schedule, Probe probe);
Runs take_times(Runner& runner, const Schedule& schedule, Probe probe);  // Even in the emulator.

// Makes these the runs that the steps' times and the split of the wall time come from.
void keep_probed_runs(const Runner& runner, ProbedRuns probed, Runs& runs);

}  // namespace floorline
