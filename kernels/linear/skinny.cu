// y = function(x · weightᵀ + bias + residual) for a few dozen rows, perhaps with a layer norm before it
// Mapping:  the time goes in reading the weights, so their rows are dealt out evenly to the multiprocessors, however
//           few each then gets, and a block's warps split the depth. Weights go from memory straight into a tensor
//           core's registers, 48 KiB of them at once: all of a block's share in BERT's layers. A block takes 16 rows of
//           x. Where those would outweigh its weights, it takes more columns and only a slice of the depth, and
//           partial_sums.cu finishes them. With a norm before it, a block normalises its rows into shared memory.
//           Two blocks fit in a multiprocessor's registers, so that a dependent launch can start beside this one.
// Layout:   fp16 or bf16. A lane loads 8 neighbours along the depth, where mma expects pairs that lie apart. That
//           permutes the depth in both factors alike, which a sum does not notice.
// Numerics: sums are fp32. The norm's result is rounded to 16 bits, as if it had been stored.

#include <algorithm>

#include "kernels/activation/function.cuh"
#include "kernels/layer_norm/normalize.cuh"
#include "kernels/linear/cuda_variants.h"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kBlockRows = 16;
constexpr int kMostRows = 64;
constexpr int kMostColumns = 32;
constexpr int kPack = kPackSize<__half>;
constexpr int kStepDepth = kThreads / 8 * kPack;  // Four lanes share a row of either factor.
constexpr int kPacksInFlight = 12;
constexpr int kSliceDepth = kPacksInFlight / (kMostColumns / 8) * kStepDepth;  // What the widest block fetches at once.

// Half of the banks past a multiple of them all, so that two rows that are read together take one half each.
constexpr int kNormalizedStride = kWidestForWarp + 32;

// The norm before a product, in shared memory. gamma and beta wait there too, since the weights fill the registers.
template <typename T>
struct Normalized {
  T gamma[kWidestForWarp], beta[kWidestForWarp];
  T rows[kBlockRows * kNormalizedStride];

  __device__ __forceinline__ void start_copies(const LayerNorm& norm) {
    if (const int column = threadIdx.x * kPack; column < norm.y.width) {
      copy_async_16(gamma + column, norm.gamma.row<T>(0) + column, true);
      copy_async_16(beta + column, norm.beta.row<T>(0) + column, true);
    }
    commit_copies();
  }

  // A warp takes a row at a time. One block of those that share a row also stores it.
  __device__ __forceinline__ Operand fill(const LayerNorm& norm, int first_row, int row_count) {
    using Sum = WarpSum<T, kWidestForWarp>;
    const Operand result{.width = norm.y.width, .stride = kNormalizedStride, .data = rows};
#pragma unroll 1
    for (int first = 0; first < row_count; first += kWarps) {
      const int row = first + threadIdx.x / kWarpSize, source = first_row + min(row, row_count - 1);
      Sum sum({RowOf{norm.x, source}, RowOf{norm.residual, source}});
      sum.standardize(norm.y.width, norm.epsilon);
      wait_for_copies<0>();
      __syncthreads();
#pragma unroll
      for (int p = 0; p < Sum::Row::kPacks; ++p) {
        const int column = Sum::Row::column(p);
        if (row >= row_count || column >= norm.y.width) break;
        const Pack<T> scale = load_pack(gamma + column), shift = load_pack(beta + column);
        for (int i = 0; i < kPack; ++i) sum.values[p][i] = sum.values[p][i] * scale[i] + shift[i];
        store_pack(result.row<T>(row) + column, sum.values[p]);
        if (row % gridDim.y == blockIdx.y) store_pack(norm.y.row<T>(source) + column, sum.values[p]);
      }
    }
    __syncthreads();
    return result;
  }
};

// A block's part of the product. Without partial sums it has the whole depth, and finishes y itself.
struct Share {
  int columns;
  int depth;
  PartialSums partial_sums;
};

// A block's columns lie in up to kTiles tiles of 8.
template <typename T, int kTiles, bool kNormalizes>
__global__ void __launch_bounds__(kThreads, 2) linear_skinny(Linear op, LayerNorm norm, Share share, Overlap overlap) {
  constexpr int kSteps = kPacksInFlight / kTiles, kColumns = 8 * kTiles;
  constexpr int kStepsOfX = kSteps < 6 ? kSteps : 6;  // As many as the registers hold at once.
  const int warp = threadIdx.x / kWarpSize, group = threadIdx.x % kWarpSize / 4;
  const int own_depth = (4 * warp + threadIdx.x % 4) * kPack;
  const int first_row = blockIdx.x * kBlockRows, rows = min(kBlockRows, op.y.rows - first_row);
  const int first_column = blockIdx.y * share.columns, columns = min(share.columns, op.y.width - first_column);
  const int first_depth = blockIdx.z * share.depth, end_depth = min(first_depth + share.depth, op.x.width);
  Operand weight = op.weight, x = op.x;
  weight.width = end_depth;

  Pack<T> weights[kSteps][kTiles];
  const auto load_weights = [&](int depth) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step)
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        weights[step][tile] = 8 * tile + group < columns ? load_pack<T>(weight, first_column + 8 * tile + group,
                                                                        depth + step * kStepDepth + own_depth)
                                                         : Pack<T>{};
  };
  load_weights(first_depth);
  // A thread finishes one column. Its bias is asked for now and widened later, so that it arrives with the weights.
  const int column = threadIdx.x % kColumns;
  const T bias = column < columns && op.bias ? op.bias.row<T>(0)[first_column + column] : T{};

  if constexpr (kNormalizes) {
    Normalized<T>& normalized = *dynamic_shared<Normalized<T>>();
    normalized.start_copies(norm);
    wait_for_earlier_kernel(overlap);
    x = normalized.fill(norm, first_row, rows);
  } else {
    wait_for_earlier_kernel(overlap);
    x.data = x.row<T>(first_row);
    x.width = end_depth;
  }

  float sums[kTiles][4] = {};
#pragma unroll 1
  for (int depth = first_depth; depth < end_depth; depth += kSteps * kStepDepth) {
    if (depth > first_depth) load_weights(depth);
    uint4 upper[kStepsOfX], lower[kStepsOfX];  // Spare rows repeat the last.
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (depth + step * kStepDepth >= end_depth) break;
      if (step % kStepsOfX == 0) {
#pragma unroll
        for (int i = 0; i < kStepsOfX; ++i) {
          upper[i] = load_pack<T>(x, min(group, rows - 1), depth + (step + i) * kStepDepth + own_depth).bytes;
          lower[i] = load_pack<T>(x, min(group + 8, rows - 1), depth + (step + i) * kStepDepth + own_depth).bytes;
        }
      }
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const uint4 a = upper[step % kStepsOfX], b = lower[step % kStepsOfX], w = weights[step][tile].bytes;
        mma_16x8x16<T>(sums[tile], {a.x, b.x, a.y, b.y}, w.x, w.y);
        mma_16x8x16<T>(sums[tile], {a.z, b.z, a.w, b.w}, w.z, w.w);
      }
    }
  }

  FL_SHARED(float[kWarps][kBlockRows][kColumns | 8], of_warp);  // An odd multiple of 8 spreads rows over the banks.
#pragma unroll
  for (int i = 0; i < 4 * kTiles; ++i)
    of_warp[warp][group + i / 2 % 2 * 8][i / 4 * 8 + 2 * (threadIdx.x % 4) + i % 2] = sums[i / 4][i % 4];
  __syncthreads();

  if (column >= columns) return;
#pragma unroll 1
  for (int row = threadIdx.x / kColumns; row < rows; row += kThreads / kColumns) {
    float y[1] = {};
    for (const auto& partial : of_warp) y[0] += partial[row][column];
    if (share.partial_sums.data) {
      share.partial_sums.row(op.y, blockIdx.z, first_row + row)[first_column + column] = y[0];
    } else {
      y[0] += static_cast<float>(bias) + load_element<T>(op.residual, first_row + row, first_column + column);
      activate(op.function, y);
      store_element<T>(op.y, first_row + row, first_column + column, y[0]);
    }
  }
}

// Even candidates aim at one block for each multiprocessor, and odd ones at two.
int blocks_for_16_rows(const Linear& op, const DeviceInfo& device, int candidate) {
  return std::max(1, (candidate % 2 + 1) * device.multiprocessors / ceil_div(op.y.rows, kBlockRows));
}

Slices whole_depth(const Linear& op) { return {.count = 1, .depth = op.x.width}; }

// More slices save nothing once a block has as many columns as it can hold.
Slices slices_of_skinny(const Linear& op, const DeviceInfo& device, int candidate) {
  const int most = blocks_for_16_rows(op, device, candidate) / ceil_div(op.y.width, kMostColumns);
  return Slices::of(op, std::max(1, std::min(most, ceil_div(op.x.width, kStepDepth))), kStepDepth);
}

// Blocks that share weights are neighbours, and meet in L2.
template <bool kNormalizes>
void launch_skinny(const Linear& op, const LayerNorm& norm, Slices slices, PartialSums sums,
                   const LaunchContext& context) {
  const int across = blocks_for_16_rows(op, context.device, context.candidate) / slices.count;
  const Share share{std::min(ceil_div(op.y.width, across), kMostColumns), slices.depth, sums};
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    const LaunchShape shape{
        .grid = dim3(ceil_div(op.y.rows, kBlockRows), ceil_div(op.y.width, share.columns), slices.count),
        .block = dim3(kThreads),
        .shared_bytes = kNormalizes ? sizeof(Normalized<T>) : 0};
    // After a norm the depth is small, and three steps cover most of it whatever the tiles.
    if constexpr (kNormalizes) {
      launch_dependent(linear_skinny<T, kMostColumns / 8, true>, shape, context, op, norm, share);
    } else {
      with_bound<8, 16, kMostColumns>(share.columns, [&]<int kColumns>() {
        launch_dependent(linear_skinny<T, kColumns / 8, false>, shape, context, op, norm, share);
      });
    }
  });
}

// On its own, a split costs a second launch, which only a deep product can repay.
bool is_worth_splitting(const Linear& op, const DeviceInfo& device) {
  return op.x.width > 2 * kSliceDepth && slices_of_skinny(op, device, 0).count > 1;
}

}  // namespace

const SplitProduct kSkinny{
    .supports = supports_linear_skinny,
    .candidates = kSkinnyCandidates,
    .slices = slices_of_skinny,
    .launch_slices = [](const Linear& op, Slices slices, PartialSums sums, const LaunchContext& context) {
      launch_skinny<false>(op, {}, slices, sums, context);
    }};

Support supports_linear_skinny(const Linear& op, const DeviceInfo& device) {
  if (op.x.rows > kMostRows) return needs("at most 64 rows");
  if (op.y.width > 2'000'000) return needs("a width of at most 2,000,000");  // A grid's y ends at 65,535.
  if (op.x.width % kPack != 0) return needs("a depth that is a multiple of 8");
  return has_tensor_cores(op.y.dtype, device);
}

// Those that split come last, if there are any.
int linear_skinny_candidates(const Linear& op, const DeviceInfo& device) {
  return kSkinnyCandidates * (is_worth_splitting(op, device) ? 2 : 1);
}

size_t linear_skinny_workspace_bytes(const Linear& op, const DeviceInfo& device) {
  return is_worth_splitting(op, device) ? kSkinny.workspace_bytes(op, device) : 0;
}

void launch_linear_skinny(const Linear& op, const LaunchContext& context) {
  if (context.candidate >= kSkinnyCandidates) {
    add_partial_sums(op, kSkinny.launch(op, context), context);
  } else {
    launch_skinny<false>(op, {}, whole_depth(op), {}, context);
  }
}

Support supports_norm_linear_skinny(const LayerNorm& norm, const Linear& op, const DeviceInfo& device) {
  if (norm.y.width > kWidestForWarp) return needs("a depth of at most 1024");
  return supports_linear_skinny(op, device);
}

void launch_norm_linear_skinny(const LayerNorm& norm, const Linear& op, const LaunchContext& context) {
  launch_skinny<true>(op, norm, whole_depth(op), {}, context);
}

}  // namespace floorline::cuda
