#pragma once

#include <functional>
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

// Of a copy, or any other work that is waited for.
struct WorkRecord {
  Span wall;
  std::vector<Activity> activities;
};

struct RunRecord {
  bool on_gpu = false;  // If not, there is nothing to copy to or from.
  WorkRecord copy_in;
  std::vector<PassRecord> passes;
  WorkRecord copy_out;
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
  // A copy that takes on CUPTI's cost of starting again after its records are taken.
  struct Primer {
    Buffer from, to;
    std::unique_ptr<Stream> stream;
  };

  WorkRecord watch(const std::function<void()>& work);
  PassRecord run_pass(size_t phase);

  Runner& runner_;
  Probe probe_;
  Primer primer_;
  std::unique_ptr<ActivityRecorder> recorder_;
  std::vector<std::vector<Activity>> activities_;
};

}  // namespace floorline
