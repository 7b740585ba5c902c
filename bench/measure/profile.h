#pragma once

#include "bench/measure/timing.h"
#include "bench/result/rows.h"

namespace floorline {

// Gives the measurement its layers and steps, and with a view its tables. `runner` still has the batch of these runs.
void add_profile(const Runner& runner, Runs& runs, const View* view);

}  // namespace floorline
