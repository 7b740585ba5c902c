// One pass over each row, in whole vectors.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/elementwise/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

void add(const Add& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int row) HWY_ATTR {
    add_rows(op.a.row<float>(row), op.b.row<float>(row), op.y.row<float>(row), op.y.width);
  });
}

void multiply_elements(const Multiply& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int row) HWY_ATTR {
    const float *a = op.a.row<float>(row), *b = op.b.row<float>(row);
    float* y = op.y.row<float>(row);
    for (int i = 0; i < op.y.width; i += kLanes) store(hn::Mul(load(a + i), load(b + i)), y + i);
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

template <>
Variants<Add> Add::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(add);
  static constexpr Variant<Add> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(add)}};
  return kTable;
}

template <>
Variants<Multiply> Multiply::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(multiply_elements);
  static constexpr Variant<Multiply> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(multiply_elements)}};
  return kTable;
}

}  // namespace floorline
#endif
