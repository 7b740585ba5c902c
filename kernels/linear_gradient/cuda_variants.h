#pragma once

#include "kernels/linear_gradient/linear_gradient.h"

namespace floorline::cuda {

void launch_gradient_product_tiled(const GradientProduct& product, const LaunchContext& context);

// Overwrites an activation's padding with zeros. If it has none, nothing is launched.
void clear_padding(const Operand& matrix, const LaunchContext& context);

}  // namespace floorline::cuda
