// A vector of channels at a time, and one at a time for those that are left over.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/max_pool/max_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/max_pool/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

template <typename Lanes>
HWY_INLINE void pool_window(Lanes lanes, Image input, int side, const float* corner, float* to) {
  auto largest = hn::LoadU(lanes, corner);
  for (int y = 0; y < side; ++y)
    for (int x = y == 0 ? 1 : 0; x < side; ++x)
      largest = larger(largest, hn::LoadU(lanes, corner + input.offset(0, y, x)));
  hn::StoreU(largest, lanes, to);
}

HWY_INLINE void pool_image(Image input, Image output, int side, const float* from, float* to) {
  for (int y = 0; y < output.height; ++y) {
    for (int x = 0; x < output.width; ++x, to += output.channels) {
      const float* corner = from + input.offset(0, y * side, x * side);
      int channel = 0;
      for (; channel + kLanes <= input.channels; channel += kLanes)
        pool_window(Floats(), input, side, corner + channel, to + channel);
      for (; channel < input.channels; ++channel)
        pool_window(hn::CappedTag<float, 1>(), input, side, corner + channel, to + channel);
    }
  }
}

void max_pool(const MaxPool& op, const LaunchContext& context) {
  for_each_row(context.device, op.x, [&](int image) HWY_ATTR {
    const float* x = op.x.row<float>(image);
    float* y = op.y.row<float>(image);
    // The usual side gets a copy in which it is a constant, and so has its windows unrolled.
    op.side == 2 ? pool_image(op.input, op.output(), 2, x, y) : pool_image(op.input, op.output(), op.side, x, y);
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<MaxPool> MaxPool::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(max_pool);
  static constexpr Variant<MaxPool> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(max_pool)}};
  return kTable;
}

}  // namespace floorline
#endif
