// y = function(the sum of a split product's slices + bias + residual), perhaps with a layer norm after it
// Mapping:  a thread finishes 16 bytes of y. With a norm a block has one row, so each row is normalised once, and the
//           split costs no launch that the norm would not have cost.
// Layout:   fp16 or bf16.
// Numerics: fp32, in the order of the slices. The norm takes y as it is stored, and its variance about the mean.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda {
namespace {

constexpr int kThreads = 4 * kWarpSize;
constexpr int kPack = kPackSize<__half>;
constexpr int kSlicesInFlight = 6;

// Stores one pack of y, and returns it.
template <typename T>
__device__ __forceinline__ Pack<T> finish_pack(const Linear& op, PartialSums sums, Pack<T> bias, int row, int column) {
  const Pack<T> residual = load_pack<T>(op.residual, row, column);
  float y[kPack] = {};
#pragma unroll 1
  for (int first = 0; first < sums.slices; first += kSlicesInFlight) {
    Pack<float> halves[kSlicesInFlight][2] = {};
#pragma unroll
    for (int i = 0; i < 2 * kSlicesInFlight; ++i)
      if (first + i / 2 < sums.slices)
        halves[i / 2][i % 2] = load_pack(sums.row(op.y, first + i / 2, row) + column + i % 2 * kPack / 2);
#pragma unroll
    for (int i = 0; i < kSlicesInFlight * kPack; ++i) y[i % kPack] += halves[i / kPack][i % kPack / 4][i % 4];
  }
#pragma unroll
  for (int i = 0; i < kPack; ++i) y[i] = y[i] + bias[i] + residual[i];
  activate(op.function, y);
  const Pack<T> rounded = narrow_pack<T>(y);
  store_16_bytes(op.y.row<T>(row) + column, rounded.bytes);
  return rounded;
}

// Asking for only one block a multiprocessor frees ptxas to spend registers, and so to start all the loads at once.
template <typename T>
__global__ void __launch_bounds__(kThreads, 1) linear_partial_sums(Linear op, PartialSums sums, Overlap overlap) {
  const int column = (blockIdx.x * kThreads + threadIdx.x) * kPack;
  const Pack<T> bias = load_pack<T>(op.bias, 0, column);
  wait_for_earlier_kernel(overlap);
  if (column < op.y.width) finish_pack(op, sums, bias, blockIdx.y, column);
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    linear_norm_partial_sums(LinearNorm op, PartialSums sums, Overlap overlap) {
  const LayerNorm& norm = op.norm;
  const int row = blockIdx.x, column = threadIdx.x * kPack;
  const bool is_inside = column < norm.y.width;
  const Pack<T> bias = load_pack<T>(op.linear.bias, 0, column);
  const Pack<T> gamma = load_pack<T>(norm.gamma, 0, column), beta = load_pack<T>(norm.beta, 0, column);
  wait_for_earlier_kernel(overlap);
  const Pack<T> residual = load_pack<T>(norm.residual, row, column);
  const Pack<T> x = is_inside ? finish_pack(op.linear, sums, bias, row, column) : Pack<T>{};

  float values[kPack], sum = 0, squares = 0;
#pragma unroll
  for (int i = 0; i < kPack; ++i) sum += values[i] = x[i] + residual[i];
  const float mean = sum_over<kThreads>(sum) / norm.y.width;
#pragma unroll
  for (float& value : values) {
    value = is_inside ? value - mean : 0;
    squares += value * value;
  }
  const float scale = rsqrtf(sum_over<kThreads>(squares) / norm.y.width + norm.epsilon);
#pragma unroll
  for (int i = 0; i < kPack; ++i) values[i] = values[i] * scale * gamma[i] + beta[i];
  if (is_inside) store_pack(norm.y.row<T>(row) + column, values);
}

}  // namespace

void add_partial_sums(const Linear& op, PartialSums sums, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(ceil_div(op.y.width, kThreads * kPack), op.y.rows), .block = dim3(kThreads)};
  with_16_bit_type(op.y.dtype,
                   [&]<typename T>() { launch_dependent(linear_partial_sums<T>, shape, context, op, sums); });
}

// Whole packs only, so that no padding gets into the statistics.
Support supports_normalizing_partial_sums(const LinearNorm& op) {
  const int width = op.norm.y.width;
  return width % kPack == 0 && width <= kThreads * kPack ? supported()
                                                         : needs("a width that is a multiple of 8, up to 1024");
}

void add_and_normalize_partial_sums(const LinearNorm& op, PartialSums sums, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.norm.y.rows), .block = dim3(kThreads)};
  with_16_bit_type(op.norm.y.dtype,
                   [&]<typename T>() { launch_dependent(linear_norm_partial_sums<T>, shape, context, op, sums); });
}

}  // namespace floorline::cuda
