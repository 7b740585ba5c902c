// Weights are constant, so they are packed once into the panels that a tile reads straight through.
// A task is a block of rows times a run of panels. Its rows stay in the second-level cache while the panels stream
// past, and each tile prefetches its share of the next panel. Bias, residual and function are applied on the way.
// For bf16 arithmetic a thread first rounds the block's rows, unless x is bf16, and keeps them for its next task.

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
constexpr int kMostBlockRows = 144;
constexpr int kBlockRows = kLanes == 16 ? kMostBlockRows : kMostBlockRows / 2;
constexpr int kMostPanels = 12;  // So that the function finds a task's results still in cache.
constexpr int kFewRows = 48;

// Long sums are best, but for a few rows in wide tiles: those wait for memory, and do best with a strip of weights that
// stays in the first-level cache. Every depth gives the same bits.
int block_depth(int rows, int candidate) {
  constexpr int kShort[] = {96, 48, 768}, kLong[] = {768, 384, 128};
  return (rows <= kFewRows && tile_panels(kTileRows) > 1 ? kShort : kLong)[candidate];
}

struct Split {
  int row_blocks;
  int run;  // The panels of one task.
  int runs;
};

// A thread that has rows of its own finds them in its own cache, layer after layer.
int count_row_blocks(int rows, int threads) {
  constexpr int kLeastOwnRows = 60;
  const int fewest = ceil_div(rows, kBlockRows), even = round_up(fewest, threads);
  return rows / even >= kLeastOwnRows ? even : fewest;
}

// For many threads, a few rows get narrower runs, so that each weight is still read once. Then blocks get shorter.
template <typename Unit>
Split split_into_tasks(const Gemm& op, int threads) {
  constexpr int kTasksPerThread = 12;
  const Operand& y = op.y;
  const int panels = op.panels(), row_blocks = count_row_blocks(y.rows, threads);
  const int least_tasks = enough_tasks(threads);
  int run =
      round_up(std::clamp(panels * row_blocks / (threads * kTasksPerThread), 1, kMostPanels), Unit::panels_for(y.rows));
  const int most_blocks = ceil_div(y.rows, kMostTileRows);
  if (ceil_div(panels, run) * (y.rows <= kFewRows ? 1 : most_blocks) < least_tasks) run = 1;
  run = round_up(run, op.factors());
  const int runs = ceil_div(panels, run);
  return {std::max(row_blocks, std::min(ceil_div(least_tasks, runs), most_blocks)), run, runs};
}

bool sums_in_y(const Gemm& op) { return op.y.dtype == DType::kF32 && !op.is_gated; }

// One thread's part of the workspace, which only bf16 arithmetic and gating have.
struct Buffers {
  static constexpr int kSumsStride = (kMostPanels + 1) * kPanelWidth;

  Bf16Pair* rounded = nullptr;  // A block of an x that is fp32.
  float* sums = nullptr;        // A task's, unless they are in y.

  Buffers() = default;
  Buffers(const Gemm& op, std::byte* memory)
      : rounded(reinterpret_cast<Bf16Pair*>(memory)), sums(reinterpret_cast<float*>(rounded + rounded_pairs(op))) {}

  // Both strides are an odd number of cache lines, so that rows do not crowd into a few of the cache's sets.
  static int rounded_stride(const Gemm& op) {
    return round_up(count_of<Bf16Pair>(op.x.width), kRowMultiple) | kRowMultiple;
  }
  static size_t rows(const Gemm& op) { return std::min(op.x.rows, kMostBlockRows); }
  static size_t rounded_pairs(const Gemm& op) { return op.x.dtype == DType::kF32 ? rows(op) * rounded_stride(op) : 0; }
  static size_t bytes(const Gemm& op) {
    return sizeof(float) * (rounded_pairs(op) + (sums_in_y(op) ? 0 : rows(op) * kSumsStride));
  }
};

template <typename Weight>
struct Task {
  Range rows;
  Range panels;
  const FactorOf<Weight>* x;  // The first row, as the unit reads it.
  int64_t x_stride;
  float* sums;  // Of the first row and panel.
  int64_t sums_stride;
};

template <typename Weight>
Task<Weight> task_for(const Gemm& op, Range rows, Range panels, const Buffers& buffers, bool has_rounded) {
  Task<Weight> task{.rows = rows, .panels = panels, .sums = buffers.sums, .sums_stride = Buffers::kSumsStride};
  if (sums_in_y(op)) {
    task.sums = op.y.row<float>(rows.begin) + panels.begin * kPanelWidth;
    task.sums_stride = op.y.stride;
  }
  if constexpr (kIsPair<Weight>) {
    const bool is_bf16 = op.x.dtype == DType::kBF16;
    task.x = is_bf16 ? reinterpret_cast<const Bf16Pair*>(op.x.row<uint16_t>(rows.begin)) : buffers.rounded;
    task.x_stride = is_bf16 ? op.x.stride / 2 : Buffers::rounded_stride(op);
    for (int row = 0; row < rows.size() && !is_bf16 && !has_rounded; ++row)
      write_factors(op.x.row<float>(rows.begin + row), op.x.width, buffers.rounded + row * task.x_stride);
  } else {
    task.x = op.x.row<float>(rows.begin);
    task.x_stride = op.x.stride;
  }
  return task;
}

// Another core may have read the line last, and a store would wait for it to be given up. GCC emits this instruction
// only for named processors; the few that lack it ignore it.
HWY_INLINE void prefetch_for_writing(const void* line) {
#if HWY_ARCH_X86_64
  asm("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

// A tile's rows are too short and far apart for the processor to foresee. Its sums start from the residual, so that is
// fetched for the tile beside it.
HWY_INLINE void prefetch_around(const Gemm& op, Range rows, Range panels) {
  const int element_bytes = op.y.dtype == DType::kBF16 ? 2 : 4, bytes = panels.size() * kPanelWidth * element_bytes;
  for (int row = rows.begin; row < rows.end; ++row) {
    const char* y =
        static_cast<const char*>(op.y.data) + (int64_t{row} * op.y.stride + panels.begin * kPanelWidth) * element_bytes;
    for (int i = 0; i < bytes; i += kCacheLineBytes) prefetch_for_writing(y + i);
    for (int panel = panels.end; op.residual && panel < panels.end + panels.size(); ++panel)
      __builtin_prefetch(op.residual.row<float>(row) + panel * kPanelWidth, 0, 2);
  }
}

// Every row of a task times the panels that one tile spans.
template <typename Unit, typename Weight>
void multiply_strip(Unit& unit, const Gemm& op, const Task<Weight>& task, Range panels, Range depth,
                    const Weight* upcoming) {
  const int column = panels.begin * kPanelWidth;
  const Range panels_of_y{panels.begin / op.factors(), panels.end / op.factors()};
  const bool first = depth.begin == 0;
  const int tiles = ceil_div(task.rows.size(), Unit::kRows);
  const int bytes_per_group = ceil_div(kGroupDepth * kPanelWidth * static_cast<int>(sizeof(Weight)), tiles);
  const Weight* weights = panel_at<Weight>(op.weight, panels.begin, depth.begin);

  for (int tile = 0; tile < tiles; ++tile) {
    const Range tile_rows = Unit::rows_of(task.rows.size(), tile);
    const int row = task.rows.begin + tile_rows.begin;
    float* const sums =
        task.sums + tile_rows.begin * task.sums_stride + (panels.begin - task.panels.begin) * kPanelWidth;
    const float* const residual = op.residual ? op.residual.row<float>(row) + column : nullptr;
    if (first) prefetch_around(op, {row, row + tile_rows.size()}, panels_of_y);
    unit.multiply(
        {.x = task.x + tile_rows.begin * task.x_stride + depth.begin,
         .x_stride = task.x_stride,
         .panels = weights,
         .panel_stride = int64_t{count_of<Weight>(op.weight.stride)} * kPanelWidth,
         .depth = depth.size(),
         .y = sums,
         .y_stride = task.sums_stride,
         .bias = first && op.bias ? op.bias.row<float>(0) + column : nullptr,
         .addend = first ? residual : sums,
         .addend_stride = first ? op.residual.stride : task.sums_stride,
         .upcoming = reinterpret_cast<const char*>(upcoming) + tile * bytes_per_group * (depth.size() / kGroupDepth),
         .upcoming_bytes_per_group = bytes_per_group},
        tile_rows.size(), panels.size());
  }
}

template <typename Weight>
void finish_task(const Gemm& op, const Task<Weight>& task) {
  const int width = task.panels.size() * kPanelWidth / op.factors();
  const int column = task.panels.begin * kPanelWidth / op.factors();
  for (int row = 0; row < task.rows.size(); ++row) {
    float* const sums = task.sums + row * task.sums_stride;
    const bool is_rounded = kIsPair<Weight> && op.y.dtype == DType::kBF16;
    if (op.is_gated) {
      gate_row(op.function, sums, is_rounded ? sums : op.y.row<float>(task.rows.begin + row) + column, width);
    } else if (op.function != Function::kIdentity) {
      apply_to_row(op.function, sums, sums, width);
    }
    if (is_rounded) round_row(sums, width, op.y.row<hwy::bfloat16_t>(task.rows.begin + row) + column);
  }
}

template <typename Unit, typename Weight>
void run_task(const Gemm& op, const Task<Weight>& task, int passes) {
  Unit unit;
  const Range panels = task.panels;
  const int step = Unit::panels_for(task.rows.size());
  for (int pass = 0; pass < passes; ++pass) {
    const Range depth = piece_in_lines(count_of<Weight>(op.x.width), passes, pass);
    const bool last_pass = pass == passes - 1;
    for (int panel = panels.begin; panel < panels.end; panel += step) {
      const Range strip{panel, std::min(panel + step, panels.end)};
      // After the last pass comes the next task, which this thread is the likeliest to take.
      const Weight* upcoming = strip.end < panels.end ? panel_at<Weight>(op.weight, strip.end, depth.begin)
                               : last_pass            ? panel_at<Weight>(op.weight, strip.end)
                                                      : panel_at<Weight>(op.weight, panels.begin, depth.end);
      multiply_strip(unit, op, task, strip, depth, upcoming);
    }
  }
  finish_task(op, task);
}

template <typename Unit>
void multiply_on(const Gemm& op, const LaunchContext& context) {
  using Weight = Unit::Weight;
  const int threads = context.device.threads, panels = op.panels();
  const Split split = split_into_tasks<Unit>(op, threads);
  const int passes = ceil_div(count_of<Weight>(op.x.width), block_depth(op.y.rows, context.candidate));
  HeldByThreads held(threads);
  parallel_for(threads, split.row_blocks * split.runs, [&](int task, int thread) HWY_ATTR {
    const int row_block = task / split.runs, first_panel = task % split.runs * split.run;
    const Buffers buffers =
        kIsPair<Weight> || op.is_gated ? Buffers(op, context.workspace + thread * Buffers::bytes(op)) : Buffers();
    run_task<Unit>(op,
                   task_for<Weight>(op, piece(op.y.rows, split.row_blocks, row_block),
                                    {first_panel, std::min(first_panel + split.run, panels)}, buffers,
                                    held.has_already(thread, row_block)),
                   passes);
  });
}

void multiply_packed(const Gemm& op, const LaunchContext& context) {
  with_element_type(op.weight.dtype, [&]<typename Element>(Element*) {
    with_unit<VectorUnit<Element>>(context.device, op.weight.dtype == DType::kBF16,
                                   [&]<typename Unit>(Unit*) { multiply_on<Unit>(op, context); });
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

size_t linear_packed_workspace_bytes(const Gemm& op, const DeviceInfo& device) {
  if (!rounds_to_bf16(op.weight, device) && !op.is_gated) return 0;
  return device.threads * HWY_NAMESPACE::Buffers::bytes(op);
}

void launch_linear_packed(const Gemm& op, const LaunchContext& context) {
  HWY_EXPORT(multiply_packed);
  HWY_DYNAMIC_DISPATCH(multiply_packed)(op, context);
}

}  // namespace floorline::cpu
#endif
