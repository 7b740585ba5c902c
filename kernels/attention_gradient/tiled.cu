// dq, dk and dv, without tensor cores
// Mapping:  a block owns 32 tokens, and meets 64 others at a time. Every product goes through shared memory.
// Layout:   any alignment. A head is filled out with zeros to 64 columns.
// Numerics: fp32 throughout.

#include "kernels/attention_gradient/sweeps.cuh"
#include "kernels/cuda/float_tile.cuh"

namespace floorline::cuda {
namespace {

struct SweepTiles {
  FloatTile<kProductRows, kLargestTiledGradientHead> own_scored, own_sloped;
  FloatTile<kProductColumns, kLargestTiledGradientHead> other_scored, other_sloped;
  FloatTile<kProductRows, kProductColumns> pairs;
};

template <typename T, Sweep kSweep>
__global__ void attention_gradient_tiled(AttentionGradient op, QueryStatistics* statistics, Overlap overlap) {
  const SweepWork<kSweep> work(op, statistics, kProductRows);
  wait_for_earlier_kernel(overlap);
  if (work.first >= work.end) return;

  SweepTiles& tiles = *dynamic_shared<SweepTiles>();
  const auto load = [&](auto& tile, const Operand& matrix, int first, int end) {
    tile.template load<T>(matrix, first, work.column, end - first, work.head_size);
  };
  load(tiles.own_scored, work.own_scored(), work.first, work.end);
  load(tiles.own_sloped, work.own_sloped(), work.first, work.end);

  Patch by_slopes[1] = {}, by_weights[1] = {};
  RunningStatistics running[kPatchSize];
  for (int first = work.first_other; first < work.end_of_others; first += kProductColumns) {
    load(tiles.other_scored, work.other_scored(), first, work.end_of_others);
    load(tiles.other_sloped, work.other_sloped(), first, work.end_of_others);
    __syncthreads();
    Patch scores = {}, slopes = {};
    add_product(scores, tiles.own_scored, tiles.other_scored, work.head_size);
    add_product(slopes, tiles.own_sloped, tiles.other_sloped, work.head_size);
#pragma unroll
    for (int i = 0; i < kPatchSize; ++i) {
#pragma unroll
      for (int j = 0; j < kPatchSize; ++j)
        work.meet(work.first + patch_row(i), first + patch_column(j), scores[i][j], slopes[i][j], running[i]);
    }

    const auto add_rows = [&](Patch(&sums)[1], const Patch& factors, const auto& rows) {
      for_each_in_patch(factors, [&](int i, int j, float factor) { tiles.pairs.at[i][j] = factor; });
      __syncthreads();
      add_weighted_rows(sums, tiles.pairs, rows, min(kProductColumns, work.end_of_others - first));
      __syncthreads();
    };
    if constexpr (kSweep == Sweep::kStatistics) __syncthreads();
    if constexpr (kSweep != Sweep::kStatistics) add_rows(by_slopes, slopes, tiles.other_scored);
    if constexpr (kSweep == Sweep::kKeys) add_rows(by_weights, scores, tiles.other_sloped);
  }

#pragma unroll
  for (int i = 0; i < kPatchSize; ++i) {
    if constexpr (kSweep == Sweep::kStatistics) {
      work.template store_statistics<kThreadsAcross>(work.first + patch_row(i), running[i]);
    } else {
#pragma unroll
      for (int j = 0; j < kPatchSize; ++j)
        work.template store<T>(work.first + patch_row(i), output_column(0) + j, by_slopes[0][i][j],
                               by_weights[0][i][j]);
    }
  }
}

}  // namespace

void launch_attention_gradient_tiled(const AttentionGradient& op, const LaunchContext& context) {
  with_type(op.dy.dtype, [&]<typename T>() {
    for_each_sweep(op, kProductRows, [&]<Sweep kSweep>(dim3 grid) {
      const LaunchShape shape{
          .grid = grid, .block = dim3(kThreadsAcross, kThreadsDown), .shared_bytes = sizeof(SweepTiles)};
      launch_dependent(attention_gradient_tiled<T, kSweep>, shape, context, op,
                       reinterpret_cast<QueryStatistics*>(context.workspace));
    });
  });
}

}  // namespace floorline::cuda
