#include "bench/measure/timing.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace floorline {
namespace {

constexpr int kRunsUnderATool = 20;  // Its report grows with every run.

// One run of each kind that is being timed. Each of the first three has the whole run's time, then each phase's for
// one pass.
struct Turn {
  std::vector<double> latency_us;
  std::vector<double> device_us;
  std::vector<double> probed_us;
  RunTimes probed;
};

template <typename TimePhase>
std::vector<double> time_run(Runner& runner, const TimePhase& time_phase) {
  runner.rewind();
  std::vector<double> times{0};
  for (const Phase& phase : runner.phases()) {
    const double us = time_phase(phase);
    times.front() += us;
    times.push_back(us / phase.passes);
  }
  return times;
}

void time_unprobed(Runner& runner, Turn& turn) {
  turn.latency_us =
      time_run(runner, [&](const Phase& phase) { return time_us([&] { runner.compute(phase, phase.passes); }); });
  if (runner.model().device().info().kind == DeviceKind::kCuda)
    turn.device_us = time_run(runner, [&](const Phase& phase) { return runner.compute_timed_on_device(phase); });
}

void time_probed(const Runner& runner, Prober& prober, Turn& turn) {
  turn.probed = times_of(prober.run(), runner.phases());
  turn.probed_us = {turn.probed.passes_us};
  for (const PassTimes& pass : turn.probed.phases) turn.probed_us.push_back(pass.split.wall_us);
}

void as_measured(const Device& device, const std::function<void()>& action) {
  static const NvtxRange range(kMeasuredRange);
  device.set_profiling(true);
  range.open();
  action();
  NvtxRange::close_innermost();
  device.set_profiling(false);
}

struct Kinds {
  bool unprobed = false;
  Prober* prober = nullptr;
  bool are_shown = true;  // To an attached profiler.
};

std::vector<Turn> take_turns(Runner& runner, const Schedule& schedule, const Kinds& kinds, Conditions& conditions) {
  std::vector<Turn> turns;
  const Round round = [&] {
    Turn& turn = turns.emplace_back();
    const bool probed_first = turns.size() % 2 == 0;  // Whichever goes second finds the machine a little warmer.
    if (kinds.prober && probed_first) time_probed(runner, *kinds.prober, turn);
    if (kinds.unprobed) time_unprobed(runner, turn);
    if (kinds.prober && !probed_first) time_probed(runner, *kinds.prober, turn);
    return kinds.unprobed ? turn.latency_us.front() : turn.probed_us.front();
  };
  conditions.warmup_runs += warm_up(schedule, [&] { return turns.clear(), round(); });
  turns.clear();

  const Device& device = runner.model().device();
  Samples samples;
  const auto sample = [&] {
    const CpuWaitMeter meter;
    const auto is_throttled = [&] {
      conditions.clocks = device.clocks();
      return conditions.clocks && conditions.clocks->throttled;
    };
    samples = take_steady_samples(schedule, round, is_throttled, [&] { return meter.so_far().is_busy(); });
    conditions.cpu_wait.add(meter.so_far());
  };
  kinds.are_shown ? as_measured(device, sample) : sample();
  conditions.throttled_runs += samples.throttled_runs;
  conditions.keeps_throttled |= samples.keeps_throttled;
  conditions.only_throttled |= samples.keeps_throttled && samples.throttled_runs == std::ssize(samples.kept);

  std::vector<Turn> kept;
  kept.reserve(samples.kept.size());
  for (const size_t index : samples.kept) kept.push_back(std::move(turns[index]));
  return kept;
}

std::vector<double> column_of(const std::vector<Turn>& turns, std::vector<double> Turn::* kind, size_t part) {
  std::vector<double> column(turns.size());
  std::ranges::transform(turns, column.begin(), [&](const Turn& turn) { return (turn.*kind)[part]; });
  return column;
}

// In the order of a turn's times.
std::optional<Times>& times_of_part(Measurement& measurement, size_t part) {
  return part == 0 ? measurement.times : measurement.phases[part - 1].times;
}

void keep_unprobed(const std::vector<Turn>& turns, Measurement& measurement) {
  for (size_t part = 0; part <= measurement.phases.size(); ++part) {
    Times times{.latency_samples_us = column_of(turns, &Turn::latency_us, part)};
    times.latency = summarize(times.latency_samples_us);
    if (!turns.front().device_us.empty()) times.device = summarize(column_of(turns, &Turn::device_us, part));
    times_of_part(measurement, part) = std::move(times);
  }
}

// Within a turn both runs meet the same machine, so its ratio is steadier than that of the two medians.
ProbeCost cost_of_probe(const std::vector<Turn>& turns, const Times& times) {
  if (turns.front().latency_us.empty()) {
    const double ratio = times.probed->median / times.latency.median;
    return {.share = ratio - 1, .error = ratio * std::hypot(times.probed->noise, times.latency.noise)};
  }
  std::vector<double> ratios(turns.size());
  std::ranges::transform(turns, ratios.begin(),
                         [](const Turn& turn) { return turn.probed_us[0] / turn.latency_us[0]; });
  const Summary ratio = summarize(ratios);
  return {.share = ratio.median - 1, .error = ratio.median * ratio.noise};
}

void keep_probed(std::vector<Turn> turns, Measurement& measurement) {
  for (size_t part = 0; part <= measurement.phases.size(); ++part)
    times_of_part(measurement, part)->probed = summarize(column_of(turns, &Turn::probed_us, part));
  measurement.probe_cost = cost_of_probe(turns, *measurement.times);
  if (measurement.probe == Probe::kNvtx) return;

  std::vector<RunTimes> runs;
  runs.reserve(turns.size());
  for (Turn& turn : turns) runs.push_back(std::move(turn.probed));
  measurement.probed = average_middle_third(std::move(runs));
}

// Where CUPTI fails, at its start or later, `use` begins again with events.
void with_prober(Runner& runner, Measurement& measurement, const std::function<void(Prober&)>& use) {
  try {
    Prober prober(runner, measurement.probe);
    use(prober);
    for (size_t i = 0; i < measurement.phases.size(); ++i) measurement.phases[i].activities = prober.activities(i);
  } catch (const Error& error) {
    if (measurement.probe != Probe::kCupti) throw;
    measurement.probe = Probe::kEvents;
    measurement.why_no_cupti = error.what();
    with_prober(runner, measurement, use);
  }
}

}  // namespace

void take_times(Runner& runner, const Schedule& schedule, Measurement& measurement) {
  const bool is_probed = measurement.probe != Probe::kNone;
  const bool in_turns = is_probed && measurement.probe != Probe::kCupti && !nvtx_tool_attached();
  Conditions& conditions = measurement.conditions;
  if (!in_turns)
    keep_unprobed(take_turns(runner, schedule, {.unprobed = true, .are_shown = !is_probed}, conditions), measurement);
  if (!is_probed) return;

  Schedule probing = schedule;
  if (nvtx_tool_attached())
    probing.runs = schedule.runs.value_or(std::min(kRunsUnderATool, measurement.times->latency.count));
  with_prober(runner, measurement, [&](Prober& prober) {
    std::vector<Turn> turns = take_turns(runner, probing, {.unprobed = in_turns, .prober = &prober}, conditions);
    if (in_turns) keep_unprobed(turns, measurement);
    keep_probed(std::move(turns), measurement);
  });
}

void run_untimed(Runner& runner, Measurement& measurement) {
  const Device& device = runner.model().device();
  if (measurement.probe == Probe::kNone) return as_measured(device, [&] { run_plainly(runner); });
  with_prober(runner, measurement, [&](Prober& prober) { as_measured(device, [&] { prober.run(); }); });
}

}  // namespace floorline
