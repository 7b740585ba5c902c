#pragma once

#include "kernels/linear/linear.h"

namespace floorline::cpu {

int linear_streams_count(const Linear& op, const LaunchContext& context);
void launch_linear_streams(const Linear& op, const LaunchContext& context);

void launch_linear_packed(const Linear& op, const LaunchContext& context);
void multiply_alone(const Linear& op);  // The same on the calling thread, for other ops' GEMMs. See cpu/panels.h.

void launch_linear_dot_products(const Linear& op, const LaunchContext& context);

}  // namespace floorline::cpu
