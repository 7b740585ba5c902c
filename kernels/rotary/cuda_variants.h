#pragma once

#include "kernels/rotary/rotary.h"

namespace floorline::cuda {

Support supports_rotary_pack_pairs(const Rotary& op, const DeviceInfo& device);
void launch_rotary_pack_pairs(const Rotary& op, const LaunchContext& context);

void launch_rotary_warp_per_head(const Rotary& op, const LaunchContext& context);

}  // namespace floorline::cuda
