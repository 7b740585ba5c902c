#pragma once

#include "kernels/gated_linear/gated_linear.h"

namespace floorline::cuda {

// The second kernel after a plain GEMM, whose result is `factors`.
void launch_gate(const GatedLinear& op, const Operand& factors, const LaunchContext& context);

Support supports_gated_linear_tensor_core(const GatedLinear& op, const DeviceInfo& device);
void launch_gated_linear_tensor_core(const GatedLinear& op, const LaunchContext& context);

}  // namespace floorline::cuda
