// One pass over each token's heads, with a vector from each half of a head at a time.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/rotary/rotary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotary/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/rotary/cpu_turn-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

void turn_heads(const Rotary& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int token) HWY_ATTR {
    for (int column = 0; column < op.y.width; column += op.head_size())
      turn_head(op, token, column, op.y.row<float>(token) + column);
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Rotary> Rotary::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(turn_heads);
  static constexpr Variant<Rotary> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(turn_heads)}};
  return kTable;
}

}  // namespace floorline
#endif
