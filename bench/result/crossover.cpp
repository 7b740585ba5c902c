#include "bench/result/crossover.h"

#include <algorithm>

namespace floorline {

std::optional<double> overhead_share(const Measurement& point) {
  std::optional<double> share;
  if (!point.comparison || !point.comparison->ladder) return share;
  for (const LadderPart& part : point.comparison->ladder->parts)
    if (part.name == kPartKeys[kFramework] || part.name == kPartKeys[kLaunch]) share = share.value_or(0) + part.share;
  return share;
}

std::vector<Crossover> find_crossovers(std::span<const Measurement> points) {
  std::vector<std::pair<Crossover, std::vector<OverheadAtSize>>> groups;
  for (const Measurement& point : points) {
    const std::optional<double> share = overhead_share(point);
    if (!share) continue;
    const Crossover named{point.model, point.dtype, point.environment.device.name, point.head};
    const auto group = std::ranges::find_if(groups, [&](const auto& each) {
      return each.first.model == named.model && each.first.dtype == named.dtype && each.first.device == named.device;
    });
    (group == groups.end() ? groups.emplace_back(named, 0) : *group).second.push_back({point.batch, point.seq, *share});
  }
  std::vector<Crossover> crossovers;
  for (auto& [crossover, sizes] : groups) {
    if (sizes.size() < 2) continue;
    // Among equal sizes the worst share comes last, so that it speaks for them all.
    std::ranges::sort(sizes, {},
                      [](const OverheadAtSize& size) { return std::pair(size.batch * size.seq, size.share); });
    for (auto size = sizes.rbegin(); size != sizes.rend() && size->share < crossover.threshold; ++size)
      crossover.from = *size;
    crossover.smallest = sizes.front();
    crossover.largest = sizes.back();
    crossovers.push_back(crossover);
  }
  return crossovers;
}

}  // namespace floorline
