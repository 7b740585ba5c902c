#pragma once

#include "kernels/device.h"

namespace floorline::cuda {

// The fastest that the GPU was seen to multiply large matrices at this precision, and to read its memory.
Ceilings measure_ceilings(const Device& device, Precision precision);

}  // namespace floorline::cuda
