#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/measure/prober.h"
#include "bench/result/result.h"

namespace floorline {

// The mean pass of a phase.
struct PassTimes {
  TimeSplit split;
  double queueing_us = 0;  // A GPU works meanwhile, so this is no part of the split.
  std::vector<double> step_us;
  std::vector<double> activity_us;  // Those of a step add up to its time.

  void add(const PassTimes& other, double weight);
};

struct RunTimes {
  double passes_us = 0;  // Without the copies in and out, as in the latency.
  TimeSplit split;       // With them.
  std::vector<PassTimes> phases;
};

// Where two activities overlap, the time is the earlier one's.
PassTimes times_of(const PassRecord& record, size_t steps);
RunTimes times_of(const RunRecord& record, std::span<const Phase> phases);

// Medians do not add up, and means follow every interruption. So each part is its mean over the same typical runs.
struct ProbedRuns {
  std::vector<RunTimes> runs;
  RunTimes typical;
  int typical_runs = 0;

  bool empty() const { return runs.empty(); }
};

ProbedRuns average_middle_third(std::vector<RunTimes> runs);  // By the time of their passes.
ProbedRuns average_all(std::vector<RunTimes> runs);

}  // namespace floorline
