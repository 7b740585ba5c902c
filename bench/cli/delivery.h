#pragma once

#include <functional>

#include "base/json_value.h"
#include "bench/cli/options.h"

namespace floorline {

// Calls `save`, writes the CSV files and prints a sweep's document. Then it throws if outputs disagreed, or if a point
// failed for anything but its size.
void deliver_sweep(const Options& options, const Json& document, const std::function<void()>& save);

}  // namespace floorline
