// One pass over each row, in whole vectors.

#include "kernels/activation/activation.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

void activate(const Activation& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int row) HWY_ATTR {
    const float* x = op.x.row<float>(row);
    float* y = op.y.row<float>(row);
    if (op.bias) add_rows(x, op.bias.row<float>(0), y, op.y.width);
    apply_to_row(op.function, op.bias ? y : x, y, op.y.width);
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Activation> Activation::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(activate);
  static constexpr Variant<Activation> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(activate)}};
  return kTable;
}

}  // namespace floorline
#endif
