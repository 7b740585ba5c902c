#pragma once

#include <memory>
#include <vector>

#include "engine/runtime/runner.h"

namespace floorline {

// All that a probe saw of one pass.
struct PassRecord {
  size_t phase = 0;
  Span wall;                          // From before the first launch to the end of the wait.
  Span host;                          // The part of that spent queueing; on the CPU, running.
  std::vector<Span> step_host_spans;  // The same for each step. None in a replayed graph.
  std::vector<double> event_us;       // With events on a GPU, one for each step.
  std::vector<Activity> activities;   // With CUPTI, each tagged with its step.
};

struct CopyRecord {
  Span wall;
  std::vector<Activity> activities;
};

struct RunRecord {
  bool on_gpu = false;  // If not, there is nothing to copy to or from.
  CopyRecord copy_in;
  std::vector<PassRecord> passes;
  CopyRecord copy_out;
};

// Makes probed runs of the batch that a runner has loaded. Each pass is waited for, and nothing inside one is.
class Prober {
 public:
  // With Probe::kCupti, this and run() throw if CUPTI cannot be had, or its records are not whole.
  Prober(Runner& runner, Probe probe);

  RunRecord run();

  // With Probe::kCupti, those of the first pass of each phase. Every other pass had as many.
  const std::vector<std::vector<Activity>>& activities() const { return activities_; }

 private:
  PassRecord run_pass(size_t phase);
  std::vector<Activity> take_activities();

  Runner& runner_;
  Probe probe_;
  std::unique_ptr<ActivityRecorder> recorder_;
  std::vector<std::vector<Activity>> activities_;
};

}  // namespace floorline
