#pragma once

#include "base/json_value.h"
#include "bench/compare/ladder.h"

namespace floorline {

// The "modules" of each rung's profile. PyTorch's have their own figures, and floorline's include their children's.
struct RungProfiles {
  Json eager;
  Json unfused;
  Json fused;
  Json chosen;
  Json lowest;  // Without the padding, if there is any.
};

// The ladder of each of floorline's modules, joined with PyTorch's by name, children included. The model comes first.
// A profile gives only shares: each rung's are applied to its unprofiled time, so that the modules add up to the
// ladder. Launch overhead goes by the number of launches, and the floors are the steps', with their activations.
Json ladder_by_layer(const Rungs& rungs, const Ladder& ladder, const RungProfiles& profiles);

}  // namespace floorline
