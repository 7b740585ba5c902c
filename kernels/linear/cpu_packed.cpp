// Weights are constant, so they are packed once into the panels that a tile reads straight through.
// A task is a block of rows times a run of panels. Its rows stay in the second-level cache while the panels stream
// past, and each tile prefetches its share of the next panel. Bias, residual and function are applied on the way.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/linear/cpu_variants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/cpu_packed.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"
#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// Enough to cover the fetching of the next panel. At a depth of 768 that is 442 or 221 KB of x, and processors with the
// narrower vectors often have a second-level cache of only 512 KB.
constexpr int kBlockRows = kLanes == 16 ? 144 : 72;
constexpr int kTasksPerThread = 12;

// Long sums are best, but for a few rows in wide tiles: those wait for memory, and do best with a strip of weights that
// stays in the first-level cache. Every depth gives the same bits.
int block_depth(int rows, int candidate) {
  constexpr int kFewRows = 48;
  constexpr int kShort[] = {96, 48, 768}, kLong[] = {768, 384, 128};
  return (rows <= kFewRows && tile_panels(kTileRows) > 1 ? kShort : kLong)[candidate];
}

template <typename Weight>
const Weight* weights_at(const Linear& op, int panel, int depth) {
  return static_cast<const Weight*>(op.weight.data) + op.weight.offset(panel * kPanelWidth, depth);
}

// Another core may have read the line last, and a store would wait for it to be given up. GCC emits this instruction
// only for named processors; the few that lack it ignore it.
HWY_INLINE void prefetch_for_writing(const float* line) {
#if HWY_ARCH_X86_64
  asm("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

// A tile's rows are too short and far apart for the processor to foresee. Its sums start from the residual, so that is
// fetched for the tile beside it.
HWY_INLINE void prefetch_around(const Linear& op, Range rows, Range panels) {
  for (int row = rows.begin; row < rows.end; ++row) {
    for (int panel = panels.begin; panel < panels.end; ++panel) {
      prefetch_for_writing(op.y.row<float>(row) + panel * kPanelWidth);
      if (op.residual) __builtin_prefetch(op.residual.row<float>(row) + (panel + panels.size()) * kPanelWidth, 0, 2);
    }
  }
}

// Every row of a block times the panels that one tile spans.
template <typename Weight>
void multiply_strip(const Linear& op, Range rows, Range panels, Range depth, const Weight* upcoming) {
  const int column = panels.begin * kPanelWidth;
  const bool first = depth.begin == 0;
  const Operand& addend = first ? op.residual : op.y;
  const int tiles = ceil_div(rows.size(), kTileRows);
  const int bytes_per_group = ceil_div(kGroupDepth * kPanelWidth * static_cast<int>(sizeof(Weight)), tiles);
  const Weight* weights = weights_at<Weight>(op, panels.begin, depth.begin);

  for (int tile = 0; tile < tiles; ++tile) {
    const Range tile_rows = piece(rows.size(), tiles, tile);
    const int row = rows.begin + tile_rows.begin;
    if (first) prefetch_around(op, {row, row + tile_rows.size()}, panels);
    multiply<Weight>(
        {.x = op.x.row<float>(row) + depth.begin,
         .x_stride = op.x.stride,
         .panels = weights,
         .panel_stride = int64_t{op.weight.stride} * kPanelWidth,
         .depth = depth.size(),
         .y = op.y.row<float>(row) + column,
         .y_stride = op.y.stride,
         .bias = first && op.bias ? op.bias.row<float>(0) + column : nullptr,
         .addend = addend ? addend.row<float>(row) + column : nullptr,
         .addend_stride = addend.stride,
         .upcoming = reinterpret_cast<const char*>(upcoming) + tile * bytes_per_group * (depth.size() / kGroupDepth),
         .upcoming_bytes_per_group = bytes_per_group},
        tile_rows.size(), panels.size());
  }
}

template <typename Weight>
void multiply_block(const Linear& op, Range rows, Range panels, int passes) {
  const int step = tile_panels(rows.size());
  for (int pass = 0; pass < passes; ++pass) {
    const Range depth = piece(op.x.width, passes, pass);
    const bool last_pass = pass == passes - 1;
    for (int panel = panels.begin; panel < panels.end; panel += step) {
      const Range strip{panel, std::min(panel + step, panels.end)};
      // After the last pass comes the next task, which this thread is the likeliest to take.
      const Weight* upcoming = strip.end < panels.end ? weights_at<Weight>(op, strip.end, depth.begin)
                               : last_pass            ? weights_at<Weight>(op, strip.end, 0)
                                                      : weights_at<Weight>(op, panels.begin, depth.end);
      multiply_strip(op, rows, strip, depth, upcoming);
    }
  }
  if (op.function == Function::kIdentity) return;
  for (int row = rows.begin; row < rows.end; ++row) {
    float* y = op.y.row<float>(row) + panels.begin * kPanelWidth;
    apply_to_row(op.function, y, y, panels.size() * kPanelWidth);
  }
}

void multiply_packed(const Linear& op, const LaunchContext& context) {
  constexpr int kMostPanels = 12;  // So that the function finds a task's results still in cache.
  const int threads = context.device.threads;
  const int row_blocks = ceil_div(op.y.rows, kBlockRows);
  const int panels = ceil_div(op.y.width, kPanelWidth);
  const int wanted = std::clamp(panels * row_blocks / (threads * kTasksPerThread), 1, kMostPanels);
  const int run = round_up(wanted, tile_panels(op.y.rows));
  const int runs = ceil_div(panels, run);
  const int passes = ceil_div(op.x.width, block_depth(op.y.rows, context.candidate));

  with_element_type(op.weight.dtype, [&]<typename Weight>(Weight*) {
    parallel_for(threads, row_blocks * runs, [&](int task, int) {
      const int first_panel = task % runs * run;
      multiply_block<Weight>(op, piece(op.y.rows, row_blocks, task / runs),
                             {first_panel, std::min(first_panel + run, panels)}, passes);
    });
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

void launch_linear_packed(const Linear& op, const LaunchContext& context) {
  HWY_EXPORT(multiply_packed);
  HWY_DYNAMIC_DISPATCH(multiply_packed)(op, context);
}

}  // namespace floorline::cpu
#endif
