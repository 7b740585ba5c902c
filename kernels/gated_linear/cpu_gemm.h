#pragma once

#include "kernels/gated_linear/gated_linear.h"
#include "kernels/linear/cpu_variants.h"

namespace floorline {

inline cpu::Gemm gemm_of(const GatedLinear& op) {
  return {{.x = op.x, .weight = op.weight, .bias = op.bias, .y = op.y, .function = op.function}, true};
}

}  // namespace floorline
