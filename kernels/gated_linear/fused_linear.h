#pragma once

// The CUDA kernels for a decoding step's few rows. The norm before the GEMM and the gate after it are chosen at run
// time, so that GatedLinear, RmsLinear and RmsGatedLinear share their code.

#include "kernels/gated_linear/gated_linear.h"

namespace floorline::cuda {

struct FusedLinear {
  Operand x, weight, bias, y;
  Function function = Function::kIdentity;
  bool is_gated = false;  // Then the weight and the bias are in GatedLinear's order.
  Operand gamma;          // Of an RMSNorm of x, if there is one.
  float epsilon = 0;

  // Any residual is left out.
  static FusedLinear of(const Linear& op) { return {op.x, op.weight, op.bias, op.y, op.function, false}; }
  static FusedLinear of(const GatedLinear& op) { return {op.x, op.weight, op.bias, op.y, op.function, true}; }
};

Support supports_fused_linear_matrix_vector(const FusedLinear& op, const DeviceInfo& device);
void launch_fused_linear_matrix_vector(const FusedLinear& op, const LaunchContext& context);

Support supports_fused_linear_skinny(const FusedLinear& op, const DeviceInfo& device);
void launch_fused_linear_skinny(const FusedLinear& op, const LaunchContext& context);

}  // namespace floorline::cuda
