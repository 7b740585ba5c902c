#pragma once

#include <vector>

#include "weights/config.h"

namespace floorline {

// The arguments of RotaryAngles.
struct RotaryFrequencies {
  std::vector<float> frequencies;
  float scale = 1;
};

// From "rope_parameters", or the older "rope_scaling" and "rope_theta". `positions` is the model's longest text.
RotaryFrequencies read_rotary(const Config& config, int head_size, int positions);

}  // namespace floorline
