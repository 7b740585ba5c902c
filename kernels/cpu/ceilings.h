#pragma once

#include <string>

#include "kernels/device.h"

namespace floorline::cpu {

Ceilings measure_ceilings(const Device& device, Precision precision);

std::string instruction_set();  // The one that kernels use on this machine, such as "AVX2".

}  // namespace floorline::cpu
