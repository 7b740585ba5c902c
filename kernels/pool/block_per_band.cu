// y[s, :] = the first, last, largest or mean of the ranked tokens of sequence s
// Mapping: a block takes a band of 32 packs of one sequence, for one mode. Its warps take turns at the tokens, so each
//          load is coalesced, and then combine their results in a fixed order.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/pool/pool.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kPoolWarps = 16;

// Unlike fmaxf, the maximum keeps NaN.
__device__ __forceinline__ float pool_together(Pooling mode, float kept, float value) {
  if (mode != Pooling::kMax) return kept + value;
  return value > kept || value != value ? value : kept;
}

template <typename T>
__global__ void __launch_bounds__(kPoolWarps* kWarpSize) pool_block_per_band(Pool op) {
  constexpr int kBand = kWarpSize * kPackSize<T>;
  FL_SHARED(float[kPoolWarps][kBand], of_warp);
  FL_SHARED(float[kPoolWarps], weights_of_warp);
  const int sequence = blockIdx.x, first_column = blockIdx.y * kBand, warp = threadIdx.y;
  const Pooling mode = op.modes[blockIdx.z];
  const float neutral = mode == Pooling::kMax ? -INFINITY : 0;

  float pooled[kPackSize<T>], weights = 0;
  for (float& value : pooled) value = neutral;
  const auto [first, end] = op.tokens_of(sequence, mode);
  for (int token = first + warp; token < end; token += kPoolWarps) {
    const int rank = op.ranks.index(token);
    const Pack<T> x = load_pack<T>(op.x, token, first_column + threadIdx.x * kPackSize<T>);
    if (rank == 0) continue;
    const float weight = mode == Pooling::kWeightedMean ? static_cast<float>(rank) : 1;
    weights += weight;
    for (int i = 0; i < kPackSize<T>; ++i) pooled[i] = pool_together(mode, pooled[i], weight * x[i]);
  }
  for (int i = 0; i < kPackSize<T>; ++i) of_warp[warp][threadIdx.x * kPackSize<T> + i] = pooled[i];
  if (threadIdx.x == 0) weights_of_warp[warp] = weights;
  __syncthreads();

  // A later mode's columns need not start on a pack, so they are stored one by one.
  const int column = warp * kWarpSize + threadIdx.x;
  if (column >= kBand || first_column + column >= op.x.width) return;
  float result = neutral, total = 0;
  for (int other = 0; other < kPoolWarps; ++other) {
    result = pool_together(mode, result, of_warp[other][column]);
    total += weights_of_warp[other];
  }
  if (mode != Pooling::kMax) result /= mode == Pooling::kMeanSqrtLength ? sqrtf(total) : total;
  store_element<T>(op.y, sequence, blockIdx.z * op.x.width + first_column + column, result);
}

void launch_block_per_band(const Pool& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    const dim3 grid(op.y.rows, ceil_div(op.x.width, kWarpSize * kPackSize<T>), op.mode_count());
    launch(pool_block_per_band<T>, {.grid = grid, .block = dim3(kWarpSize, kPoolWarps)}, context, op);
  });
}

}  // namespace

Variants<Pool> Pool::cuda_variants() {
  static constexpr Variant<Pool> kTable[] = {{.name = "block_per_band", .launch = launch_block_per_band}};
  return kTable;
}

}  // namespace floorline
