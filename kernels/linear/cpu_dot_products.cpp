// Each output is one dot product, on weights as PyTorch lays them out. Nothing is reused from a register, so it
// shows what packing and tiling are worth.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/linear/cpu_variants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/cpu_dot_products.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

template <typename Weight>
float dot(const float* x, const Weight* weight, int depth) {
  Vector sum = splat(0);
  for (int k = 0; k < depth; k += kLanes)
    sum = hn::MulAdd(first_lanes(depth - k, load(x + k), 0), load(weight + k), sum);
  return sum_of_lanes(sum);
}

void multiply_by_dot_products(const Linear& op, const LaunchContext& context) {
  with_element_type(op.weight.dtype, [&]<typename Weight>(Weight*) {
    parallel_for(context.device.threads, op.y.rows, [&](int row, int) HWY_ATTR {
      float* y = op.y.row<float>(row);
      for (int column = 0; column < op.y.width; ++column)
        y[column] = dot(op.x.row<float>(row), op.weight.row<Weight>(column), op.x.width);
      if (op.bias) add_rows(y, op.bias.row<float>(0), y, op.y.width);
      if (op.residual) add_rows(y, op.residual.row<float>(row), y, op.y.width);
      apply_to_row(op.function, y, y, op.y.width);
    });
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

void launch_linear_dot_products(const Linear& op, const LaunchContext& context) {
  HWY_EXPORT(multiply_by_dot_products);
  HWY_DYNAMIC_DISPATCH(multiply_by_dot_products)(op, context);
}

}  // namespace floorline::cpu
#endif
