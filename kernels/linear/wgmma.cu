// y = function(x · weightᵀ + bias + residual), on Hopper's tensor cores
// Mapping:  wgmma.cuh has the kernel, and this file its tile sizes and the choice among them. A block stays on its
//           multiprocessor, and takes tile after tile. For linear_norm, blocks take slices of the depth instead.
//           For gated_linear, a tile holds both factors of its results, and the epilogue multiplies them.
// Layout:   fp16 or bf16.
// Numerics: sums and the epilogue are fp32, and the result is rounded once.

#include "kernels/linear/wgmma.cuh"

#include <algorithm>
#include <array>

#include "kernels/cuda/dispatch.cuh"
#include "kernels/linear/cuda_variants.h"

namespace floorline::cuda {
namespace {

using namespace specialized;

constexpr int kMostRowsToSplit = 512;
constexpr int kMostOutputsToSplit = 4 << 20;  // Beyond that there are tiles enough, and the workspace would be large.

struct Tiling {
  int rows, columns, step_depth, factors;
  bool hides_epilogue;
  void (*launch_kernel)(const Product&, dim3 grid, const LaunchContext&);

  int64_t tiles(const Linear& op) const {
    return int64_t{ceil_div(op.y.rows, rows)} * ceil_div(op.y.width * factors, columns);
  }

  // Only for ranking, with rates from an H200. The tensor cores or the copies bound a slab's time.
  int64_t estimated_cycles(const Linear& op, const DeviceInfo& device) const {
    constexpr int kProductsPerCycle = 2048, kBytesPerCycle = 60, kOutputsPerCycle = 4;
    const int slab = std::max(rows * columns * kSlabColumns / kProductsPerCycle,
                              (rows + columns) * kSlabColumns * 2 / kBytesPerCycle);
    const int64_t waves = ceil_div(tiles(op), device.multiprocessors);
    return waves * ceil_div(op.x.width, kSlabColumns) * slab +
           (hides_epilogue ? 1 : waves) * rows * columns / kOutputsPerCycle;
  }

  void launch(const Linear& op, Slices slices, PartialSums sums, const LaunchContext& context) const {
    const Product product{map_tiles(op.x, rows), map_tiles(op.weight, columns), op, slices.depth, sums};
    launch_kernel(product, dim3(std::min<int64_t>(tiles(op), context.device.multiprocessors), slices.count), context);
  }
};

template <typename Size>
constexpr Tiling tiling_of() {
  return {Size::kRows,
          Size::kColumns,
          Size::kStepDepth,
          Size::kFactors,
          Size::kGroups > 1,
          [](const Product& product, dim3 grid, const LaunchContext& context) {
            with_16_bit_type(product.op.y.dtype, [&]<typename T>() {
              const LaunchShape shape{
                  .grid = grid, .block = dim3(Size::kThreads), .shared_bytes = sizeof(Shared<T, Size>) + kSwizzleBytes};
              launch_dependent(linear_wgmma<T, Size>, shape, context, product);
            });
          }};
}

// The two smallest take under half of the shared memory, so that a dependent launch can start beside them. 64x96 takes
// just over half: it serves grids that fill the GPU once, and two blocks on one multiprocessor would double their time.
constexpr Tiling k64x32 = tiling_of<Tile<64, 32, 128, 4>>(), k64x48 = tiling_of<Tile<64, 48, 128, 3>>();
constexpr std::array kTilings{k64x32,
                              k64x48,
                              tiling_of<Tile<64, 96, 64, 6>>(),
                              tiling_of<Tile<128, 96, 64, 7>>(),
                              tiling_of<Tile<128, 128, 64, 6>>(),
                              tiling_of<Tile<128, 192, 64, 5>>()};

constexpr std::array<Tiling, kSwigluWgmmaCandidates> kSwigluTilings{tiling_of<SwigluTile<128, 6>>(),
                                                                    tiling_of<SwigluTile<192, 5>>()};

// Candidates are in the order of their estimates.
template <size_t kCount>
void launch_ranked(std::array<Tiling, kCount> tilings, const Linear& op, const LaunchContext& context) {
  std::ranges::sort(tilings, {}, [&](const Tiling& tiling) {
    return std::pair(tiling.estimated_cycles(op, context.device), tiling.rows * tiling.columns);
  });
  tilings[context.candidate].launch(op, {.count = 1, .depth = op.x.width}, {}, context);
}

// There are as many slices as give a block to every multiprocessor, or to every second one.
struct Split {
  Tiling tiling;
  int multiprocessors_of_block;
};

constexpr std::array kSplits{Split{k64x48, 1}, Split{k64x32, 1}, Split{k64x48, 2}};

Support supports_split(const Linear& op, const DeviceInfo& device) {
  if (op.y.rows > kMostRowsToSplit) return needs("at most 512 rows");
  if (int64_t{op.y.rows} * op.y.width > kMostOutputsToSplit) return needs("at most 4,194,304 outputs");
  return has_wgmma(op.y.dtype, device);
}

Slices slices_of_split(const Linear& op, const DeviceInfo& device, int candidate) {
  const auto& [tiling, multiprocessors_of_block] = kSplits[candidate];
  const int wanted = device.multiprocessors / multiprocessors_of_block / tiling.tiles(op);
  return Slices::of(op, std::max(1, wanted), tiling.step_depth);
}

void launch_split(const Linear& op, Slices slices, PartialSums sums, const LaunchContext& context) {
  kSplits[context.candidate].tiling.launch({.x = op.x, .weight = op.weight, .y = op.y}, slices, sums, context);
}

}  // namespace

const SplitProduct kWgmmaSplitK{
    .supports = supports_split, .candidates = kSplits.size(), .slices = slices_of_split, .launch_slices = launch_split};

// With fewer rows it is level with `skinny` when timed alone, but its longer start makes it slower in a model.
Support supports_linear_wgmma(const Linear& op, const DeviceInfo& device) {
  return op.y.rows > 16 ? has_wgmma(op.y.dtype, device) : needs("more than 16 rows");
}

int linear_wgmma_candidates(const Linear&, const DeviceInfo&) { return kTilings.size(); }

void launch_linear_wgmma(const Linear& op, const LaunchContext& context) { launch_ranked(kTilings, op, context); }

void launch_swiglu_wgmma(const Linear& gemm, const Operand& y, const LaunchContext& context) {
  launch_ranked(kSwigluTilings, {.x = gemm.x, .weight = gemm.weight, .bias = gemm.bias, .y = y}, context);
}

}  // namespace floorline::cuda
