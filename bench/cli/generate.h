#pragma once

#include "bench/cli/loading.h"

namespace floorline {

// The command "run", when it generates.
void run_generation(const Options& options, const LoadedModel& loaded);

}  // namespace floorline
