// y = function(the sum of a split product's slices + bias + residual), and a layer norm of that
// Mapping:  a block has one row, and a thread 16 bytes of it. So each row is normalised once, and the split costs no
//           launch that the norm would not have cost.
// Layout:   fp16 or bf16.
// Numerics: fp32, in the order of the slices. The norm takes y as it is stored, and its variance about the mean.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/linear/partial_sums.cuh"
#include "kernels/linear_norm/cuda_variants.h"

namespace floorline::cuda {
namespace {

constexpr int kNormThreads = partial_sums::kThreads;
constexpr int kNormPack = partial_sums::kPack;

template <typename T>
__global__ void __launch_bounds__(kNormThreads, 1)
    linear_norm_partial_sums(LinearNorm op, PartialSums sums, Overlap overlap) {
  const LayerNorm& norm = op.norm;
  const int row = blockIdx.x, column = threadIdx.x * kNormPack;
  const bool is_inside = column < norm.y.width;
  const Pack<T> bias = load_pack<T>(op.linear.bias, 0, column);
  const Pack<T> gamma = load_pack<T>(norm.gamma, 0, column), beta = load_pack<T>(norm.beta, 0, column);
  wait_for_earlier_kernel(overlap);
  const Pack<T> residual = load_pack<T>(norm.residual, row, column);
  const Pack<T> x = is_inside ? partial_sums::finish_pack(op.linear, sums, bias, row, column) : Pack<T>{};

  float values[kNormPack], sum = 0, squares = 0;
#pragma unroll
  for (int i = 0; i < kNormPack; ++i) sum += values[i] = x[i] + residual[i];
  const float mean = sum_over<kNormThreads>(sum) / norm.y.width;
#pragma unroll
  for (float& value : values) {
    value = is_inside ? value - mean : 0;
    squares += value * value;
  }
  const float scale = rsqrtf(sum_over<kNormThreads>(squares) / norm.y.width + norm.epsilon);
#pragma unroll
  for (int i = 0; i < kNormPack; ++i) values[i] = values[i] * scale * gamma[i] + beta[i];
  if (is_inside) store_pack(norm.y.row<T>(row) + column, values);
}

}  // namespace

// Whole packs only, so that no padding gets into the statistics.
Support supports_normalizing_partial_sums(const LinearNorm& op) {
  const int width = op.norm.y.width;
  return width % kNormPack == 0 && width <= kNormThreads * kNormPack
             ? supported()
             : needs("a width that is a multiple of 8, up to 1024");
}

void add_and_normalize_partial_sums(const LinearNorm& op, PartialSums sums, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.norm.y.rows), .block = dim3(kNormThreads), .precedes_gemm = true};
  with_16_bit_type(op.norm.y.dtype,
                   [&]<typename T>() { launch_dependent(linear_norm_partial_sums<T>, shape, context, op, sums); });
}

}  // namespace floorline::cuda
