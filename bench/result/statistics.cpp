#include "bench/result/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace floorline {

Summary summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const int count = static_cast<int>(samples.size());
  const auto quantile = [&](double share) {
    const double position = share * (count - 1);
    const int below = static_cast<int>(position);
    return std::lerp(samples[below], samples[std::min(below + 1, count - 1)], position - below);
  };

  Summary summary{.median = quantile(0.5),
                  .mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count,
                  .min = samples.front(),
                  .q1 = quantile(0.25),
                  .q3 = quantile(0.75),
                  .max = samples.back(),
                  .count = count};
  // The deviation comes from the quartiles, so that a few interrupted runs do not decide it.
  const double deviation = (summary.q3 - summary.q1) / 1.349;
  if (summary.median > 0) summary.noise = 1.253 * deviation / std::sqrt(count) / summary.median;
  return summary;
}

}  // namespace floorline
