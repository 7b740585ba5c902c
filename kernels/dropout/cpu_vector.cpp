// One pass over each row. The compiler turns the hash into vector code.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/dropout/dropout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dropout/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/dropout/cpu_noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

void drop(const Dropout& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int row) HWY_ATTR {
    apply_noise(op.noise.of_row(row), op.x.row<float>(row), op.y.row<float>(row), op.y.width);
  });
}

}  // namespace
}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Dropout> Dropout::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(drop);
  static constexpr Variant<Dropout> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(drop)}};
  return kTable;
}

}  // namespace floorline
#endif
