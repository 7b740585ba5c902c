#include "bench/measure/sampling.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "bench/result/statistics.h"

namespace floorline {
namespace {

constexpr double kTargetNoise = 0.005;
constexpr double kSettledChange = 0.02;
constexpr int kMostDefaultRuns = 10'000;
constexpr int kMostAttempts = 3;

// At least one round.
std::vector<double> run_block(const Round& round, double seconds, int most_rounds) {
  std::vector<double> block;
  const Stopwatch watch;
  do {
    block.push_back(round());
  } while (watch.seconds() < seconds && std::ssize(block) < most_rounds);
  return block;
}

Samples choose_samples(const std::vector<bool>& is_throttled) {
  const int throttled = static_cast<int>(std::count(is_throttled.begin(), is_throttled.end(), true));
  Samples samples{.throttled_runs = throttled, .keeps_throttled = 2 * throttled > std::ssize(is_throttled)};
  for (size_t round = 0; round < is_throttled.size(); ++round)
    if (samples.keeps_throttled || !is_throttled[round]) samples.kept.push_back(round);
  return samples;
}

Summary summarize_kept(const std::vector<double>& times, const Samples& samples) {
  std::vector<double> kept(samples.kept.size());
  std::ranges::transform(samples.kept, kept.begin(), [&](size_t round) { return times[round]; });
  return summarize(kept);
}

bool has_enough(const Schedule& schedule, const std::vector<double>& times, const Samples& samples, double seconds) {
  if (std::ssize(times) < schedule.least_runs) return false;
  if (seconds >= schedule.budget_seconds) return true;
  // A short burst of runs can agree by luck, while the machine's speed drifts over longer times.
  if (seconds < schedule.budget_seconds / 5 || samples.kept.size() < 10) return false;
  return summarize_kept(times, samples).noise <= kTargetNoise;
}

}  // namespace

int64_t warm_up(const Schedule& schedule, const Round& round) {
  if (schedule.warmup) {
    for (int i = 0; i < *schedule.warmup; ++i) round();
    return *schedule.warmup;
  }
  const Stopwatch watch;
  int64_t rounds = 0;
  for (double previous = 0; watch.seconds() < schedule.budget_seconds / 3;) {
    const Summary block = summarize(run_block(round, schedule.budget_seconds / 20, INT_MAX));
    rounds += block.count;
    if (std::abs(block.median - previous) <= kSettledChange * previous) break;
    previous = block.median;
  }
  return rounds;
}

Samples take_samples(const Schedule& schedule, const Round& round, const std::function<bool()>& throttled) {
  std::vector<double> times;
  std::vector<bool> is_throttled;
  const int most_runs = schedule.runs.value_or(kMostDefaultRuns);
  const Stopwatch watch;
  while (std::ssize(times) < most_runs) {
    const std::vector<double> block = run_block(round, schedule.block_seconds, most_runs - std::ssize(times));
    times.insert(times.end(), block.begin(), block.end());
    is_throttled.resize(times.size(), throttled());
    if (!schedule.runs && has_enough(schedule, times, choose_samples(is_throttled), watch.seconds())) break;
  }
  return choose_samples(is_throttled);
}

Samples take_steady_samples(const Schedule& schedule, const Round& round, const std::function<bool()>& throttled,
                            const std::function<bool()>& is_busy) {
  std::vector<double> times;
  for (int attempt = 1;; ++attempt) {
    const size_t first = times.size();
    Samples samples = take_samples(schedule, [&] { return times.emplace_back(round()); }, throttled);
    for (size_t& index : samples.kept) index += first;
    if (!schedule.is_evidence || schedule.runs || attempt == kMostAttempts ||
        !summarize_kept(times, samples).is_wide() || is_busy())
      return samples;
  }
}

}  // namespace floorline
