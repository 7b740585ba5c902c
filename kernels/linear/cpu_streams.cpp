// One row, as in decoding, uses each weight once and does little but wait for memory. A core keeps more of it on the
// way when it reads several distant streams, so the panels are cut into that many runs, and a turn takes the next panel
// of each. Eight read 30% faster than one on Intel's Ice Lake, and two read 5% faster than eight on AMD's Zen 5. A
// long, narrow product has few panels for many threads, so its sum is cut into parts as well.

#include <bit>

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

template <int kSteps, int kStreams, typename Weight>
HWY_INLINE void add_to_streams(Vector (&sums)[kStreams][kVectorsPerPanel], const FactorOf<Weight>* x,
                               const Weight* const (&panels)[kStreams], int64_t at) {
  constexpr int kAhead = 4096 / kStreams / sizeof(Weight);
#pragma GCC unroll 2
  for (int step = 0; step < kSteps; ++step) {
    const Vector value = splat(x[step]);
#pragma GCC unroll 8
    for (int stream = 0; stream < kStreams; ++stream) {
      if (step == 0) __builtin_prefetch(panels[stream] + at + kAhead);
#pragma GCC unroll 4
      for (int i = 0; i < kVectorsPerPanel; ++i)
        add_product<Weight>(sums[stream][i], value, load_weights(panels[stream] + at, step, i));
    }
  }
}

// The turn's panels are `spacing` apart. A stream that would pass the last panel reads that one again, for nothing.
template <int kStreams, typename Weight>
HWY_NOINLINE void multiply_streams(const Gemm& op, const FactorOf<Weight>* x, Range depth, int first_panel, int spacing,
                                   float (*products)[kPanelWidth]) {
  const Weight* panels[kStreams];
  for (int stream = 0; stream < kStreams; ++stream)
    panels[stream] = panel_at<Weight>(op.weight, std::min(first_panel + stream * spacing, op.panels() - 1));

  Vector sums[kStreams][kVectorsPerPanel];
#pragma GCC unroll 32
  for (int i = 0; i < kStreams * kVectorsPerPanel; ++i) sums[i / kVectorsPerPanel][i % kVectorsPerPanel] = splat(0);
  constexpr int kSteps = kLeastSteps<Weight>;
  const int64_t whole = depth.end / kSteps * kSteps;
  for (int64_t k = depth.begin; k < whole; k += kSteps) add_to_streams<kSteps>(sums, x + k, panels, k * kPanelWidth);
  if (whole < depth.end) add_to_streams<1>(sums, x + whole, panels, whole * kPanelWidth);
#pragma GCC unroll 32
  for (int i = 0; i < kStreams * kVectorsPerPanel; ++i)
    store(sums[i / kVectorsPerPanel][i % kVectorsPerPanel],
          products[i / kVectorsPerPanel] + i % kVectorsPerPanel * kLanes);
}

void finish_panel(const Gemm& op, int column, float* product) {
  for (const Operand* addend : {&op.bias, &op.residual})
    if (*addend) add_rows(product, addend->row<float>(0) + column, product, kPanelWidth);
  apply_to_row(op.function, product, op.y.row<float>(0) + column, kPanelWidth);
}

void finish_gated_panel(const Gemm& op, int column, const float* gate, const float* up) {
  float factors[2 * kPanelWidth];
  std::copy_n(up, kPanelWidth, std::copy_n(gate, kPanelWidth, factors));
  if (op.bias) add_rows(factors, op.bias.row<float>(0) + 2 * column, factors, 2 * kPanelWidth);
  gate_row(op.function, factors, op.y.row<float>(0) + column, kPanelWidth);
}

template <typename Weight>
void multiply_row(const Gemm& op, const FactorOf<Weight>* x, const LaunchContext& context) {
  const int panels = ceil_div(op.y.width, kPanelWidth), streams = linear_streams_count(op, context);
  const auto multiply =
      std::array{multiply_streams<1, Weight>, multiply_streams<2, Weight>, multiply_streams<4, Weight>,
                 multiply_streams<8, Weight>}[std::countr_zero<unsigned>(streams)];
  const int turns = ceil_div(panels, streams), parts = linear_streams_parts(op);
  auto* const partial_sums = reinterpret_cast<float(*)[kPanelWidth]>(context.workspace);  // [part][panel]
  const auto take_turn = [&](int turn, int part) {
    float products[2][8][kPanelWidth];
    for (int factor = 0; factor < op.factors(); ++factor)
      multiply(op, x, piece_in_lines(count_of<Weight>(op.x.width), parts, part), turn * op.factors() + factor,
               turns * op.factors(), products[factor]);
    for (int panel = turn; panel < panels; panel += turns) {
      if (op.is_gated)
        finish_gated_panel(op, panel * kPanelWidth, products[0][panel / turns], products[1][panel / turns]);
      else if (parts == 1)
        finish_panel(op, panel * kPanelWidth, products[0][panel / turns]);
      else
        std::copy_n(products[0][panel / turns], kPanelWidth, partial_sums[part * panels + panel]);
    }
  };
  // Taking a task waits for the loads that are in flight, so each has a few turns where there are enough.
  constexpr int kMostTurns = 3, kLeastTasksPerThread = 4;
  const int threads = context.device.threads, work = turns * parts;
  const int each = std::clamp(work / (threads * kLeastTasksPerThread), 1, kMostTurns);
  parallel_for(threads, ceil_div(work, each), [&](int task, int) {
    for (int i = task * each; i < std::min(work, (task + 1) * each); ++i) take_turn(i / parts, i % parts);
  });
  for (int panel = 0; panel < panels && parts > 1; ++panel) {
    for (int part = 1; part < parts; ++part)
      add_rows(partial_sums[panel], partial_sums[part * panels + panel], partial_sums[panel], kPanelWidth);
    finish_panel(op, panel * kPanelWidth, partial_sums[panel]);
  }
}

// One row would use a sixteenth of an AMX tile, so vectors serve both units.
void multiply_in_streams(const Gemm& op, const LaunchContext& context) {
  const float* x = op.x.row<float>(0);
  if (!rounds_to_bf16(op.weight, context.device))
    return with_element_type(op.weight.dtype, [&]<typename Weight>(Weight*) { multiply_row<Weight>(op, x, context); });
  auto* const rounded = reinterpret_cast<Bf16Pair*>(context.workspace + linear_streams_sums_bytes(op));
  write_factors(x, op.x.width, rounded);
  multiply_row<Bf16Pair>(op, rounded, context);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

void launch_linear_streams(const Gemm& op, const LaunchContext& context) {
  HWY_EXPORT(multiply_in_streams);
  HWY_DYNAMIC_DISPATCH(multiply_in_streams)(op, context);
}

}  // namespace floorline::cpu
#endif
