#pragma once

// What the products that work in tiles share. A block computes one tile of y. Both factors pass through a ring of
// stages in shared memory, 64 deep: while the tensor cores work on one, the next are on their way. The sums leave by
// way of the same memory, so that a thread finishes 16 bytes of one row at a time.

#include <algorithm>

#include "kernels/activation/function.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/slab.cuh"
#include "kernels/linear/linear.h"

namespace floorline::cuda::tiles {

inline constexpr int kPack = kPackSize<__half>;
inline constexpr int kStageDepth = kSlabColumns;

template <int kTileRows, int kTileColumns, int kStageCount, int kThreadCount>
struct TileSize {
  static constexpr int kRows = kTileRows, kColumns = kTileColumns, kStages = kStageCount, kThreads = kThreadCount;
};

template <typename T, typename Size>
struct Stage {
  Slab<T, Size::kRows> x;
  Slab<T, Size::kColumns> weight;
};

template <typename T, typename Size>
union Shared {
  Stage<T, Size> stages[Size::kStages];
  float sums[Size::kRows][Size::kColumns + 8];  // The spare 8 keep a warp's stores of pairs in different banks.
};

struct Corner {
  int row;
  int column;
};

// Neighbouring blocks share a tile of the larger factor, which so crosses the bus once while the smaller stays in L2.
template <typename Size>
__device__ __forceinline__ Corner corner_of_block(const Operand& y) {
  const unsigned down = ceil_div(y.rows, Size::kRows), across = ceil_div(y.width, Size::kColumns);
  const bool is_tall = y.rows >= y.width;
  return {static_cast<int>(is_tall ? blockIdx.x / across : blockIdx.x % down) * Size::kRows,
          static_cast<int>(is_tall ? blockIdx.x % across : blockIdx.x / down) * Size::kColumns};
}

// Keeps the copies of kAhead steps in flight. Each step has one group of them, even if it is empty.
template <typename T, typename Size, int kAhead = Size::kStages - 1>
struct Ring {
  Shared<T, Size>& shared;
  const Linear& op;
  const Corner corner;
  const int first_depth, steps;

  __device__ __forceinline__ Stage<T, Size>& stage(int step) const { return shared.stages[step % Size::kStages]; }

  // The first weights are fetched while the kernel ahead may still be running.
  __device__ __forceinline__ void start(Overlap overlap) const {
    for (int step = 0; step < kAhead; ++step) start_weight(step);
    wait_for_earlier_kernel(overlap);
    for (int step = 0; step < kAhead; ++step) start_x(step);
  }

  // For this thread's part of the next step's stage.
  __device__ __forceinline__ void wait() const { wait_for_copies<kAhead - 1>(); }

  // No thread may still be reading the stage that this fills.
  __device__ __forceinline__ void fetch_ahead_of(int step) const {
    start_weight(step + kAhead);
    start_x(step + kAhead);
  }

  __device__ __forceinline__ void start_weight(int step) const {
    if (step < steps)
      stage(step).weight.template start_copy<Size::kThreads>(op.weight, corner.column,
                                                             first_depth + step * kStageDepth);
  }

  __device__ __forceinline__ void start_x(int step) const {
    if (step < steps)
      stage(step).x.template start_copy<Size::kThreads>(op.x, corner.row, first_depth + step * kStageDepth);
    commit_copies();
  }
};

// A thread finishes one pack of columns, in every so many rows of the tile.
template <typename T, typename Size>
struct Finisher {
  static constexpr int kTeam = Size::kColumns / kPack, kRowStep = Size::kThreads / kTeam;

  const Linear& op;
  const Corner corner;
  const int own_row = threadIdx.x / kTeam, column = threadIdx.x % kTeam * kPack;
  const Pack<T> bias = load_pack<T>(op.bias, 0, corner.column + column);

  // The loads go out all at once. In the loop below, each would wait for the store before it.
  __device__ __forceinline__ void add_residual(Shared<T, Size>& shared) const {
    Pack<T> packs[Size::kRows / kRowStep];
#pragma unroll
    for (int row = 0; row < Size::kRows; row += kRowStep)
      packs[row / kRowStep] =
          load_pack<T>(op.residual, min(corner.row + own_row + row, op.y.rows - 1), corner.column + column);
#pragma unroll
    for (int row = 0; row < Size::kRows; row += kRowStep) {
#pragma unroll
      for (int half = 0; half < kPack; half += kPack / 2) {
        float* const at = &shared.sums[own_row + row][column + half];
        const Pack<float> sums = load_pack(at);
        float total[kPack / 2];
#pragma unroll
        for (int i = 0; i < kPack / 2; ++i) total[i] = sums[i] + packs[row / kRowStep][half + i];
        store_pack(at, total);
      }
    }
  }

  __device__ __forceinline__ void finish(Shared<T, Size>& shared) const {
    if (corner.column + column >= op.y.width) return;
    if (op.residual) add_residual(shared);
#pragma unroll 1
    for (int row = own_row; row < min(Size::kRows, op.y.rows - corner.row); row += kRowStep) {
      const Pack<float> sums[2] = {load_pack(&shared.sums[row][column]),
                                   load_pack(&shared.sums[row][column + kPack / 2])};
      float y[kPack];
#pragma unroll
      for (int i = 0; i < kPack; ++i) y[i] = sums[i / 4][i % 4] + bias[i];
      activate(op.function, y);
      store_pack(op.y.row<T>(corner.row + row) + corner.column + column, y);
    }
  }
};

// A kernel at one size of tile.
struct Launcher {
  int rows;
  int columns;
  void (*launch)(const Linear&, const LaunchContext&, int blocks);

  int blocks(const Linear& op) const { return ceil_div(op.y.rows, rows) * ceil_div(op.y.width, columns); }
};

// Sizes come largest first. The guess is the largest that is mostly full and leaves few multiprocessors idle.
template <int kCount>
void launch_candidate(const Launcher (&sizes)[kCount], const Linear& op, const LaunchContext& context) {
  const auto suits = [&](const Launcher& size) {
    return 2 * op.y.rows > size.rows && 3 * size.blocks(op) >= 2 * context.device.multiprocessors;
  };
  const auto guess = std::find_if(sizes, sizes + kCount - 1, suits) - sizes;
  const Launcher& size = sizes[(guess + context.candidate) % kCount];
  size.launch(op, context, size.blocks(op));
}

inline Support supports_tiles(const Linear& op, const DeviceInfo& device) {
  if (op.x.width % kPack != 0) return needs("a depth that is a multiple of 8");
  return has_tensor_cores(op.y.dtype, device);
}

}  // namespace floorline::cuda::tiles
