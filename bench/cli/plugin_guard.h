#pragma once

#include "engine/runtime/runner.h"

namespace floorline {

// From here on, a plugin that crashes or calls exit() ends the process with its name, and never with status 0.
void name_plugins_that_end_the_process();

// Checks the plugins in a runner's plans again, now that they have run. Throws if one has gone wrong.
void recheck_plugins(const Runner& runner);

}  // namespace floorline
