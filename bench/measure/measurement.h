#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/measure/cpu_wait.h"
#include "bench/measure/gauge.h"
#include "bench/measure/run_times.h"
#include "bench/measure/sampling.h"
#include "bench/measure/statistics.h"
#include "engine/runtime/cost.h"
#include "engine/runtime/runner.h"

namespace floorline {

// A pass is timed with its inputs already on the device and its outputs left there, back to back, so caches are hot.
struct Times {
  Summary latency;  // On the host's clock, from the first launch to the end of the wait, with no probe.
  std::vector<double> latency_samples_us;
  std::optional<Summary> device;  // Between two CUDA events, in passes of their own.
  std::optional<Summary> probed;  // As latency, in passes with the probe.
};

// How much longer the passes took with the probe, as a share of their time without it.
struct ProbeCost {
  double share = 0;
  double error = 0;  // The standard error of that.
};

struct Conditions {
  int warmup_runs = 0;
  int throttled_runs = 0;
  bool keeps_throttled = false;
  bool only_throttled = false;
  std::optional<Clocks> clocks;
  std::optional<Rates> machine_speed;  // The lower of two gaugings, before and after the runs.
  CpuWait cpu_wait;                    // During the runs that count.
};

struct Memory {
  size_t weight_bytes = 0;
  size_t arena_bytes = 0;
  size_t kv_cache_bytes = 0;
  size_t workspace_bytes = 0;
  size_t gradient_bytes = 0;  // These two are in the arena, where the first takes the place of the second.
  size_t saved_bytes = 0;
  std::optional<int64_t>
      context_bytes;  // The rest of what is in use on a GPU: the context, libraries, other processes.

  size_t peak_bytes() const { return weight_bytes + arena_bytes + kv_cache_bytes + workspace_bytes; }
};

// One pass of a phase: for decoding, the mean of them.
struct PhaseMeasurement {
  Stage stage = Stage::kForward;
  int passes = 1;
  Cost cost;
  std::optional<Times> times;
  std::vector<Activity> activities;  // With Probe::kCupti, those of one pass, each tagged with its step.

  // Both need times. The bytes are those that the floor counts.
  double passes_per_second() const { return 1e6 / times->latency.median; }
  double bytes_per_second() const { return cost.bytes * passes_per_second(); }
};

// One model at one shape. A run is a forward pass, a training step, or a generation that goes on past any end token.
struct Measurement {
  bool of_images = false;
  int sequences = 0;
  int length = 0;
  int decoder_length = 0;  // In a forward pass with an encoder.
  int64_t real_tokens = 0;
  int64_t computed_tokens = 0;
  int new_tokens = 0;
  Sampling sampling;
  int backward_steps = 0;  // The last of the plan's.
  bool has_dropout = false;
  Padding padding = Padding::kSkip;
  Launch launch = Launch::kStream;
  Probe probe = Probe::kNone;
  std::string why_no_cupti;  // If events took its place.
  Cost cost;
  Memory memory;
  std::map<std::string, std::set<std::string>> variants;  // By op.
  std::optional<Times> times;                             // None in the emulator.
  std::optional<ProbeCost> probe_cost;
  ProbedRuns probed;  // Empty unless the probe times steps.
  Conditions conditions;
  std::vector<PhaseMeasurement> phases;

  const PhaseMeasurement* find(Stage stage) const;
  bool is_noisy() const { return times && (times->latency.is_wide() || conditions.cpu_wait.is_busy()); }

  // In a training step whose steps were timed: the time in those of each pass.
  std::optional<double> forward_us() const;
  std::optional<double> backward_us() const;
};

// Times the batch that `runner` has loaded, or in the emulator only runs it. Where CUPTI cannot serve, events do.
Measurement measure(Runner& runner, const Schedule& schedule, Probe probe);

}  // namespace floorline
