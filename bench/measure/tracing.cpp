#include "bench/measure/tracing.h"

#include "base/error.h"

namespace floorline {

void check_trace_size(const Runner& runner, const TraceSchedule& schedule) {
  constexpr int64_t kMostSteps = 200'000;  // About 300 MB.
  int64_t steps = 0;
  for (const Phase& phase : runner.phases()) steps += std::ssize(phase.plan().steps) * phase.passes * schedule.active;
  if (steps > kMostSteps)
    fail(
        "--trace: expected at most {} layer steps in a file, found {}. Lower active in --schedule, or "
        "--max-new-tokens.",
        kMostSteps, steps);
}

void trace_runs(Runner& runner, const TraceSchedule& schedule, Measurement& measurement,
                const std::function<void(const TracedCycle&)>& on_cycle) {
  Prober prober(runner, measurement.probe);
  std::vector<RunTimes> all;
  for (int64_t cycle = 0; cycle < schedule.repeat; ++cycle) {
    for (int i = 0; i < schedule.wait; ++i) run_plainly(runner);
    for (int i = 0; i < schedule.warmup; ++i) prober.run();
    const int skipped = schedule.wait + schedule.warmup;
    TracedCycle traced{.first_number = cycle * (skipped + schedule.active) + skipped};
    for (int i = 0; i < schedule.active; ++i) traced.records.push_back(prober.run());

    for (const RunRecord& record : traced.records) all.push_back(times_of(record, runner.phases()));
    traced.times = average_all({all.end() - schedule.active, all.end()});
    on_cycle(traced);
  }
  if (runner.model().device().info().emulated) return;
  measurement.probed = average_all(std::move(all));
  measurement.probed.are_traced = true;
  for (size_t i = 0; i < measurement.phases.size(); ++i) measurement.phases[i].activities = prober.activities(i);
}

}  // namespace floorline
