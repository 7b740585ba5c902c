#pragma once

#include "kernels/linear/linear.h"

namespace floorline::cpu {

inline bool rounds_to_bf16(const Linear& op, const DeviceInfo& device) {
  return op.weight.dtype == DType::kBF16 && device.bf16_unit != Bf16Unit::kOff;
}

int linear_streams_count(const Linear& op, const LaunchContext& context);
int linear_streams_parts(const Linear& op);
size_t linear_streams_sums_bytes(
    const Linear& op);  // The workspace starts with the parts' sums, and then has x rounded.
void launch_linear_streams(const Linear& op, const LaunchContext& context);

size_t linear_packed_workspace_bytes(const Linear& op, const DeviceInfo& device);
void launch_linear_packed(const Linear& op, const LaunchContext& context);
void multiply_alone(const Linear& op);  // In fp32 on the calling thread, for other ops' GEMMs. See cpu/panels.h.

void launch_linear_dot_products(const Linear& op, const LaunchContext& context);

}  // namespace floorline::cpu
