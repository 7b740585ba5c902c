#pragma once

#include <optional>

#include "base/json_value.h"

namespace floorline {

inline constexpr double kOverheadThatMatters = 0.10;

// The share of eager's time that is framework and launch overhead. None without a ladder.
std::optional<double> overhead_share(const Json& result);

// For each model, precision and device with ladders at several sizes: the fewest tokens in a batch from which that
// share stays under kOverheadThatMatters.
Json find_crossovers(const Json& results);

}  // namespace floorline
