#include "bench/compare/rounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/sampling.h"
#include "bench/result/statistics.h"

namespace floorline {
namespace {

constexpr int kUsualRounds = 20;
constexpr double kRoundsBudgetUs = 15e6;  // For the slowest side.
constexpr double kTurnUs = 100e3;
constexpr int kMostRunsInATurn = 500;
// A turn finds the caches and clocks as the last side left them. A long run hardly notices.
constexpr double kTurnWarmupUs = 20e3;
constexpr double kLongRunUs = 250e3;
// A turn's length is known beforehand, so one that hangs need not be waited for as long as a compiler.
constexpr double kTurnPatienceSeconds = 60;
constexpr double kTurnPatienceFactor = 10;

int runs_in(double us, double run_us) {
  return static_cast<int>(std::clamp<double>(std::round(us / run_us), 1, kMostRunsInATurn));
}

std::vector<double> time_runs(Side& side, int warmup, int runs, double limit_seconds) {
  side.warmup_runs += warmup;
  return side.worker->ask({{"do", "time"}, {"warmup", warmup}, {"runs", runs}}, limit_seconds).at("samples");
}

// Returns about how long a run takes.
double warm_side(Side& side, const RoundOptions& options) {
  double run_us = kTurnWarmupUs;
  const auto time_some = [&](int runs) {
    side.warmup_runs += runs;
    return run_us = summarize(time_runs(side, 0, runs, options.timeout_seconds)).median;
  };
  if (options.warmup) return time_some(std::max(*options.warmup, 1));
  warm_up({}, [&] { return time_some(runs_in(kTurnWarmupUs, run_us)); });
  return run_us;
}

int count_rounds(const RoundOptions& options, double slowest_run_us) {
  const double affordable =
      std::clamp<double>(kRoundsBudgetUs / slowest_run_us, kLeastRoundsForConfidence, kUsualRounds);
  const int rounds = options.rounds.value_or(static_cast<int>(affordable));
  return std::min(rounds, options.runs.value_or(rounds));
}

void take_turn(Side& side, double run_us, int runs, const RoundOptions& options) {
  const int warmup = run_us > kLongRunUs ? 0 : runs_in(kTurnWarmupUs, run_us);
  const double limit_seconds =
      std::min(options.timeout_seconds, kTurnPatienceSeconds) + kTurnPatienceFactor * (warmup + runs) * run_us / 1e6;
  const CpuWaitMeter meter(side.worker->process().id());
  side.samples_by_round.push_back(time_runs(side, warmup, runs, limit_seconds));
  side.cpu_wait_shares.push_back(meter.so_far().share());
}

}  // namespace

Samples take_rounds(std::span<Side* const> sides, const RoundOptions& options) {
  std::vector<double> run_us(sides.size());
  for (size_t i = 0; i < sides.size(); ++i) {
    options.on_progress(0, "warming up " + sides[i]->name);
    sides[i]->attempt([&] { run_us[i] = warm_side(*sides[i], options); });
  }

  const int rounds = count_rounds(options, std::ranges::max(run_us));
  int round = 0;
  bool was_throttled = false;
  const auto take_round = [&] {
    options.on_progress(1.0 * round / rounds, fmt::format("round {} of {}", round + 1, rounds));
    for (size_t turn = 0; turn < sides.size(); ++turn) {
      const size_t i = round % 2 == 0 ? turn : sides.size() - 1 - turn;
      sides[i]->attempt([&] {
        const int runs = options.runs ? (*options.runs + round) / rounds : runs_in(kTurnUs, run_us[i]);
        take_turn(*sides[i], run_us[i], runs, options);
      });
      was_throttled |= options.was_throttled();
    }
    return ++round;  // Their number is set, so no time decides it.
  };
  options.was_throttled();  // What came before does not count.
  Samples taken = take_samples({.runs = rounds, .block_seconds = 0}, take_round,
                               [&] { return std::exchange(was_throttled, false); });

  for (Side* side : sides) {
    const std::vector<std::vector<double>> all = std::exchange(side->samples_by_round, {});
    for (const size_t kept : taken.kept)
      if (!side->error) side->samples_by_round.push_back(all[kept]);
  }
  return taken;
}

}  // namespace floorline
