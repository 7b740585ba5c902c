#pragma once

#include "bench/cli/options.h"

namespace floorline {

// Throws a usage error for an option that the others leave without any effect. effects.h goes on from here.
void check_options_take_effect(const Options& options, const std::string& command);

}  // namespace floorline
