// A GEMV for decoding, with an RMSNorm before it, a gate after it, or both
// Mapping:  as in linear/matrix_vector.cu, a block has 8 rows of the weight, its threads lie along the depth, and each
//           asks for 16 bytes of all 8 at once. The norm's scale is applied to the finished sums, so it costs a block
//           one more sum and no barrier. Blocks are short-lived: as the last ones leave, those of a dependent launch
//           take their places and fetch weights. A block takes up to 4 rows of x, and its neighbour the rest.
// Layout:   the last block reads the zero rows that pad the weight.
// Numerics: fp32 throughout, even where tf32 is allowed. Neither the norm's result nor the factors are rounded.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/gated_linear/fused_linear.cuh"

namespace floorline::cuda {
namespace {
namespace fused_gemv {

constexpr int kSlots = 8;  // The best of 4, 8 and 16 for most of GPT-2's plain GEMVs on an H100.
constexpr int kMostBlockRows = kWarpSize / kSlots;  // One warp finishes the block's part of y.
constexpr int kMostRows = 2 * kMostBlockRows;
constexpr int kMostThreads = 256;  // Several blocks share a multiprocessor, so some load while others add.

// For one row, four blocks fit in a multiprocessor's registers, with 128 KiB in flight.
template <typename T, int kRows>
__global__ void __launch_bounds__(kMostThreads, kRows == 1 ? 4 : 1)
    fused_linear_matrix_vector(FusedLinear op, Overlap overlap) {
  constexpr int kSums = kRows * kSlots;
  const unsigned row_groups = kRows == 1 ? 1 : ceil_div(op.y.rows, kRows);
  const int first_row = blockIdx.x % row_groups * kRows;
  const WeightSlots<T, kSlots> slots(op, blockIdx.x / row_groups);
  int k = threadIdx.x * kPackSize<T>;

  // A thread past the depth repeats the last pack, and multiplies it by zeros.
  const T* const halves[2] = {op.weight.row<T>(slots.weight_row(0)), op.weight.row<T>(slots.weight_row(kSlots / 2))};
  Pack<T> weights[kSlots], gamma;
  const auto load_weights = [&] {
    const int column = min(k, op.x.width - kPackSize<T>);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot)
      weights[slot] = load_pack(halves[slot / (kSlots / 2)] + (slot % (kSlots / 2) * op.weight.stride + column));
    gamma = load_pack<T>(op.gamma, 0, k);
  };
  load_weights();
  const T bias = slots.load_bias();
  wait_for_earlier_kernel(overlap);

  float sums[kSums] = {}, squares[kRows] = {};
#pragma unroll 1
  while (true) {
    Pack<T> x[kRows];  // Spare rows repeat the last.
#pragma unroll
    for (int row = 0; row < kRows; ++row) x[row] = load_pack<T>(op.x, min(first_row + row, op.x.rows - 1), k);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) {
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        squares[row] += x[row][i] * x[row][i];
        const float value = x[row][i] * (op.gamma ? gamma[i] : 1);
#pragma unroll
        for (int slot = 0; slot < kSlots; ++slot) sums[row * kSlots + slot] += value * weights[slot][i];
      }
    }
    k += blockDim.x * kPackSize<T>;
    if (k >= op.x.width) break;
    load_weights();
  }

  // A lane that gets one of a row's sums also gets that row's squares.
  FL_SHARED(float[2][kMostThreads], of_thread);
  of_thread[0][threadIdx.x] = sum_each_over_warp(sums);
  of_thread[1][threadIdx.x] = sum_each_over_warp(squares);
  __syncthreads();
  if (threadIdx.x >= kWarpSize) return;

  float sum = 0, row_squares = 0;
#pragma unroll
  for (unsigned first = 0; first < kMostThreads; first += kWarpSize) {
    const unsigned holder = first + threadIdx.x % kSums * (kWarpSize / kSums);
    sum += first < blockDim.x ? of_thread[0][holder] : 0;
    row_squares += first < blockDim.x ? of_thread[1][holder] : 0;
  }
  slots.finish(first_row + threadIdx.x / kSlots, sum, row_squares, bias);
}

// With several rows a thread has so many registers that only smaller blocks can share a multiprocessor.
int threads_for(int packs, int rows) {
  return threads_in_even_turns(packs, rows == 1 ? kMostThreads : kMostThreads / 2);
}

}  // namespace fused_gemv
}  // namespace

Support supports_fused_linear_matrix_vector(const FusedLinear& op, const DeviceInfo&) {
  if (op.x.rows > fused_gemv::kMostRows) return needs("at most 8 rows");
  return op.x.width % kPackSize<__half> == 0 ? supported() : needs("a depth that is a multiple of 8");
}

void launch_fused_linear_matrix_vector(const FusedLinear& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    with_bound<1, fused_gemv::kMostBlockRows>(op.y.rows, [&]<int kRows>() {
      const LaunchShape shape{.grid = dim3(WeightSlots<T, fused_gemv::kSlots>::blocks(op) * ceil_div(op.y.rows, kRows)),
                              .block = dim3(fused_gemv::threads_for(op.x.width / kPackSize<T>, kRows))};
      launch_dependent(fused_gemv::fused_linear_matrix_vector<T, kRows>, shape, context, op);
    });
  });
}

}  // namespace floorline::cuda
