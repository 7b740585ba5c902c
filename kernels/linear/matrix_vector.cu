// y = function(x · weightᵀ + bias + residual) for the few rows of a decoding step, perhaps with a layer norm before it
// Mapping:  a block has a few rows of the weight, and so columns of y, and its threads lie along the depth. Each asks
//           for 16 bytes of all of them at once, so a layer's whole matrix is on its way after one or two turns.
//           Every weight is read once. x comes from cache, and each load of it serves all those columns. With a norm,
//           every block works it out for itself while its weights are on their way.
// Layout:   the last block reads the zero rows that pad the weight.
// Numerics: fp32 throughout, even where tf32 is allowed. The norm's result is rounded as if it had been stored.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/linear/cuda_variants.h"

namespace floorline::cuda {
namespace {

constexpr int kFewestColumns = 4;
constexpr int kMostRows = kWarpSize / kFewestColumns;  // One warp finishes the block's part of y.
constexpr int kMostRowsWithNorm = 4;
constexpr int kMostThreads = 512;

template <int kRows>
using OfWarps = float[kMostThreads / kWarpSize][kRows];

template <int kRows>
__device__ __forceinline__ void average_over_block(float (&values)[kRows], OfWarps<kRows>& of_warps, int width) {
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const float sum = sum_over<kWarpSize>(values[row]);
    if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize][row] = sum;
  }
  __syncthreads();
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    float sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / kWarpSize; ++warp) sum += of_warps[warp][row];
    values[row] = sum / width;
  }
}

// Gives a thread its one pack of each row of the norm's result, or zeros past the end. Block 0 also stores them.
template <typename T, int kRows>
__device__ __forceinline__ void normalize_packs(Pack<T> (&x)[kRows], const LayerNorm& norm, Pack<T> gamma,
                                                Pack<T> beta) {
  const int k = threadIdx.x * kPackSize<T>;
  float values[kRows][kPackSize<T>], means[kRows] = {}, variances[kRows] = {};
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int source = min(row, norm.y.rows - 1);
    const Pack<T> a = load_pack<T>(norm.x, source, k), b = load_pack<T>(norm.residual, source, k);
    for (int i = 0; i < kPackSize<T>; ++i) means[row] += values[row][i] = a[i] + b[i];
  }
  FL_SHARED(OfWarps<kRows>[2], of_warps);
  average_over_block(means, of_warps[0], norm.y.width);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    for (float& value : values[row]) {
      value = k < norm.y.width ? value - means[row] : 0;
      variances[row] += value * value;
    }
  }
  average_over_block(variances, of_warps[1], norm.y.width);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const float scale = rsqrtf(variances[row] + norm.epsilon);
    for (int i = 0; i < kPackSize<T>; ++i) values[row][i] = values[row][i] * scale * gamma[i] + beta[i];
    x[row] = narrow_pack<T>(values[row]);
    if (blockIdx.x == 0 && row < norm.y.rows && k < norm.y.width) store_16_bytes(norm.y.row<T>(row) + k, x[row].bytes);
  }
}

// Asking for only one block a multiprocessor frees ptxas to spend registers. Otherwise it saves a few by holding back
// a load until the others have arrived, and a turn waits for memory twice.
template <typename T, int kRows, int kColumns, bool kNormalizes>
__global__ void __launch_bounds__(kMostThreads, 1) linear_matrix_vector(Linear op, LayerNorm norm, Overlap overlap) {
  static_assert(kRowMultiple % kColumns == 0);
  constexpr int kSums = kRows * kColumns;
  const int first_column = blockIdx.x * kColumns;
  int k = threadIdx.x * kPackSize<T>;

  Pack<T> weights[kColumns];
  const auto load_weights = [&] {
    for (int c = 0; c < kColumns; ++c) weights[c] = load_pack<T>(op.weight, first_column + c, k);
  };
  float sums[kSums] = {};
  const auto add_products = [&](int row, Pack<T> x) {
    for (int c = 0; c < kColumns; ++c) sums[row * kColumns + c] = dot(x, weights[c], sums[row * kColumns + c]);
  };

  // Thread n finishes sum n. What it will add is asked for now and widened later, so it arrives with the weights.
  const int row = threadIdx.x / kColumns;
  const int column = first_column + threadIdx.x % kColumns;
  const bool finishes = row < op.y.rows && column < op.y.width;
  load_weights();
  const T bias = finishes && op.bias ? op.bias.row<T>(0)[column] : T{};
  const Pack<T> gamma = kNormalizes ? load_pack<T>(norm.gamma, 0, k) : Pack<T>{};
  const Pack<T> beta = kNormalizes ? load_pack<T>(norm.beta, 0, k) : Pack<T>{};
  wait_for_earlier_kernel(overlap);
  const T residual = finishes && op.residual ? op.residual.row<T>(row)[column] : T{};

  Pack<T> x[kRows];  // Spare rows repeat the last.
  const auto load_x = [&] {
#pragma unroll
    for (int r = 0; r < kRows; ++r) x[r] = load_pack<T>(op.x, min(r, op.x.rows - 1), k);
  };
  if constexpr (kNormalizes) {
    normalize_packs(x, norm, gamma, beta);
  } else {
    load_x();
  }
#pragma unroll 1
  while (true) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) add_products(r, x[r]);
    k += blockDim.x * kPackSize<T>;
    if (kNormalizes || k >= op.x.width) break;
    load_weights();
    load_x();
  }

  FL_SHARED(float[kMostThreads], of_thread);
  of_thread[threadIdx.x] = sum_each_over_warp(sums);
  __syncthreads();
  if (!finishes) return;

  float y[1] = {static_cast<float>(bias) + static_cast<float>(residual)};
  for (unsigned holder = threadIdx.x * (kWarpSize / kSums); holder < blockDim.x; holder += kWarpSize)
    y[0] += of_thread[holder];
  activate(op.function, y);
  store_element<T>(op.y, row, column, y[0]);
}

// For one row, candidate n gives a block 2^n times the columns: a GPU starts only about 500 blocks in a microsecond.
template <bool kNormalizes, int... kRowBounds>
void launch_matrix_vector(const Linear& op, const LayerNorm& norm, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    const auto launch_with = [&]<int kRows, int kColumns>() {
      const LaunchShape shape{.grid = dim3(ceil_div(op.y.width, kColumns)),
                              .block = dim3(threads_in_even_turns(op.x.width / kPackSize<T>, kMostThreads))};
      launch_dependent(linear_matrix_vector<T, kRows, kColumns, kNormalizes>, shape, context, op, norm);
    };
    if (op.x.rows == 1) {
      with_bound<4, 8, 16>(kFewestColumns << context.candidate,
                           [&]<int kColumns>() { launch_with.template operator()<1, kColumns>(); });
    } else {
      with_bound<kRowBounds...>(op.x.rows,
                                [&]<int kRows>() { launch_with.template operator()<kRows, kFewestColumns>(); });
    }
  });
}

}  // namespace

Support supports_linear_matrix_vector(const Linear& op, const DeviceInfo&) {
  if (op.x.rows > kMostRows) return needs("at most 8 rows");
  return op.x.width % kPackSize<__half> == 0 ? supported() : needs("a depth that is a multiple of 8");
}

int linear_matrix_vector_candidates(const Linear& op, const DeviceInfo&) { return op.y.rows == 1 ? 3 : 1; }

void launch_linear_matrix_vector(const Linear& op, const LaunchContext& context) {
  launch_matrix_vector<false, 2, 4, kMostRows>(op, {}, context);
}

Support supports_norm_linear_matrix_vector(const LayerNorm& norm, const Linear& op, const DeviceInfo& device) {
  if (norm.y.rows > kMostRowsWithNorm) return needs("at most 4 rows");
  if (norm.y.width > kMostThreads * kPackSize<float>) return needs("a depth of at most 2048");
  return supports_linear_matrix_vector(op, device);
}

void launch_norm_linear_matrix_vector(const LayerNorm& norm, const Linear& op, const LaunchContext& context) {
  launch_matrix_vector<true, kMostRowsWithNorm>(op, norm, context);
}

}  // namespace floorline::cuda
