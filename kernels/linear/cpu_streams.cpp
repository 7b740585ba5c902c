// One row, as in decoding, uses each weight once and does little but wait for memory. A core keeps more of it on the
// way when it reads several distant streams, so the panels are cut into that many runs, and a task takes the next panel
// of each. Eight read 30% faster than one on Intel's Ice Lake; AMD's Zen 5 likes one a little better, which tuning
// finds.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/linear/cpu_variants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/cpu_streams.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"
#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// The task's panels are `spacing` apart. A stream that would pass the last panel reads that one again, for nothing.
template <int kStreams, typename Weight>
HWY_NOINLINE void multiply_streams(const Linear& op, int first_panel, int spacing, float (*products)[kPanelWidth]) {
  constexpr int kAhead = 4096 / kStreams / sizeof(Weight);
  const Weight* panels[kStreams];
  for (int stream = 0; stream < kStreams; ++stream) {
    const int panel = std::min(first_panel + stream * spacing, (op.y.width - 1) / kPanelWidth);
    panels[stream] = static_cast<const Weight*>(op.weight.data) + op.weight.offset(panel * kPanelWidth, 0);
  }

  Vector sums[kStreams][kVectorsPerPanel];
#pragma GCC unroll 32
  for (int i = 0; i < kStreams * kVectorsPerPanel; ++i) sums[i / kVectorsPerPanel][i % kVectorsPerPanel] = splat(0);
  const float* x = op.x.row<float>(0);
  for (int64_t at = 0, end = int64_t{op.x.width} * kPanelWidth; at < end; at += kPanelWidth) {
    const Vector value = splat(*x++);
#pragma GCC unroll 8
    for (int stream = 0; stream < kStreams; ++stream) {
      __builtin_prefetch(panels[stream] + at + kAhead);
#pragma GCC unroll 4
      for (int i = 0; i < kVectorsPerPanel; ++i)
        sums[stream][i] = hn::MulAdd(value, load(panels[stream] + at + i * kLanes), sums[stream][i]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < kStreams * kVectorsPerPanel; ++i)
    store(sums[i / kVectorsPerPanel][i % kVectorsPerPanel],
          products[i / kVectorsPerPanel] + i % kVectorsPerPanel * kLanes);
}

void finish_panel(const Linear& op, int column, float* product) {
  for (const Operand* addend : {&op.bias, &op.residual})
    if (*addend) add_rows(product, addend->row<float>(0) + column, product, kPanelWidth);
  apply_to_row(op.function, product, op.y.row<float>(0) + column, kPanelWidth);
}

void multiply_in_streams(const Linear& op, const LaunchContext& context) {
  const int panels = ceil_div(op.y.width, kPanelWidth), streams = linear_streams_count(op, context);
  const int tasks = ceil_div(panels, streams);
  with_element_type(op.weight.dtype, [&]<typename Weight>(Weight*) {
    const auto multiply = streams == 8   ? multiply_streams<8, Weight>
                          : streams == 4 ? multiply_streams<4, Weight>
                                         : multiply_streams<1, Weight>;
    parallel_for(context.device.threads, tasks, [&](int task, int) {
      float products[8][kPanelWidth];
      multiply(op, task, tasks, products);
      for (int panel = task; panel < panels; panel += tasks)
        finish_panel(op, panel * kPanelWidth, products[panel / tasks]);
    });
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

void launch_linear_streams(const Linear& op, const LaunchContext& context) {
  HWY_EXPORT(multiply_in_streams);
  HWY_DYNAMIC_DISPATCH(multiply_in_streams)(op, context);
}

}  // namespace floorline::cpu
#endif
