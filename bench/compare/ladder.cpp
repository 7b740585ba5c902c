#include "bench/compare/ladder.h"

#include "bench/measure/statistics.h"

namespace floorline {
namespace {

// The profiler slows PyTorch down, so only the share is taken from it. `part` is applied to the typical share, and
// to both ends of its interval.
template <typename MakePart>
Estimate over_shares(const std::vector<double>& shares, const MakePart& part) {
  const Estimate share = Series{.value = summarize(shares).median, .rounds = shares}.estimate();
  const Estimate least = part(share.low).estimate(), most = part(share.high).estimate();
  return {part(share.value).value, std::min(least.low, most.low), std::max(least.high, most.high)};
}

}  // namespace

Ladder climb_down(const Rungs& rungs) {
  Ladder ladder;
  if (rungs.captured) {
    const Series launch = *rungs.unfused_stream - rungs.unfused;
    ladder[kFramework] = (rungs.eager - *rungs.captured - launch).estimate();
    ladder[kLaunch] = launch.estimate();
    ladder[kKernelDifference] = (*rungs.captured - rungs.unfused).estimate();
  } else {
    ladder[kFramework] = over_shares(rungs.outside_shares, [&](double share) { return rungs.eager * share; });
    ladder[kKernelDifference] =
        over_shares(rungs.outside_shares, [&](double share) { return rungs.eager * (1 - share) - rungs.unfused; });
  }
  const Series floor = Series::constant(rungs.floor_us, rungs.eager.rounds.size());
  ladder[kMissingFusion] = (rungs.unfused - rungs.fused).estimate();
  ladder[kKernelChoice] = (rungs.fused - rungs.chosen).estimate();
  if (rungs.unpadded) ladder[kPadding] = (rungs.chosen - *rungs.unpadded).estimate();
  ladder[kDistanceToFloor] = (rungs.lowest() - floor).estimate();
  ladder[kFloor] = floor.estimate();
  return ladder;
}

}  // namespace floorline
