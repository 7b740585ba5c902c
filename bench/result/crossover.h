#pragma once

#include <span>

#include "bench/result/result.h"

namespace floorline {

// The share of eager's time that is framework and launch overhead. None without a ladder.
std::optional<double> overhead_share(const Measurement& point);

struct OverheadAtSize {
  int64_t batch = 0, seq = 0;
  double share = 0;
};

struct Crossover {
  std::string model, dtype, device, head;
  double threshold = 0.10;
  std::optional<OverheadAtSize> from;  // The fewest tokens in a batch from which the share stays under the threshold.
  OverheadAtSize smallest, largest;
};

// For each model, precision and device with ladders at several sizes.
std::vector<Crossover> find_crossovers(std::span<const Measurement> points);

}  // namespace floorline
