#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "bench/result/result.h"
#include "kernels/clock.h"

namespace floorline {

class Stopwatch {
 public:
  double microseconds() const { return Span{start_ns_, now_ns()}.us(); }
  double seconds() const { return microseconds() / 1e6; }

 private:
  int64_t start_ns_ = now_ns();
};

struct Schedule {
  std::optional<int> warmup;  // By default, until the time stops changing or a third of the budget is spent.
  std::optional<int> runs;    // By default, until the noise is under 0.5% or the budget is spent.
  double budget_seconds = 3;
  int least_runs = kLeastRuns;
  double block_seconds = 0.02;  // How often to ask about throttling.
  bool is_evidence = false;     // For diff to read: scattered runs are taken again, and the machine is gauged.
};

// Times each thing once, and returns the time whose noise decides when to stop.
using Round = std::function<double()>;

int64_t warm_up(const Schedule& schedule, const Round& round);  // Returns how many rounds it took.

// Throttled rounds are left out, unless they are most of them. The rest would then be few, and not the usual.
struct Samples {
  std::vector<size_t> kept;  // The rounds that count, numbered from 0.
  int throttled_runs = 0;
  bool keeps_throttled = false;
};

// `throttled` is asked after each block, and its answer holds for the rounds since it was last asked.
Samples take_samples(const Schedule& schedule, const Round& round, const std::function<bool()>& throttled);

// The same, but default runs that are scattered are taken again, up to twice, unless `is_busy` says that it is no use.
// Rounds are numbered through all the attempts.
Samples take_steady_samples(const Schedule& schedule, const Round& round, const std::function<bool()>& throttled,
                            const std::function<bool()>& is_busy);

}  // namespace floorline
