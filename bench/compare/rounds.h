#pragma once

#include <span>

#include "bench/compare/sides.h"

namespace floorline {

struct RoundOptions {
  std::optional<int> rounds;  // By default 20, or as few as 8 where runs are long.
  std::optional<int> runs;    // Of each side, in all. By default, a tenth of a second's worth in each round.
  std::optional<int> warmup;
  double timeout_seconds = 0;
  std::function<bool()> was_throttled;  // Asked after each turn.
  OnProgress on_progress;
};

// Warms each side up, and then lets them take turns: forwards in one round, and backwards in the next. Throttled
// rounds that do not count are left out on every side.
Samples take_rounds(std::span<Side* const> sides, const RoundOptions& options);

}  // namespace floorline
