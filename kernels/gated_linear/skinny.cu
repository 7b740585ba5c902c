// A GEMM of 2 to 16 rows on tensor cores, with an RMSNorm before it, a gate after it, or both
// Mapping:  as in linear/skinny.cu, a block's warps split the depth, and weights go from memory straight into mma's
//           registers. A block has 32 rows of the weight. No warp waits for the norm: each scales x by the squares
//           that it has seen so far and rescales its sums as they grow, as an online softmax does.
// Layout:   fp16 or bf16. A lane loads 8 neighbours along the depth, which permutes it in both factors alike.
// Numerics: sums are fp32. x is rounded to 16 bits after that scaling, which keeps it in the range of a norm's result.

#include <cfloat>

#include "kernels/cuda/dispatch.cuh"
#include "kernels/gated_linear/fused_linear.cuh"

namespace floorline::cuda {
namespace {
namespace fused_skinny {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kMostRows = 16;
constexpr int kSlots = kWarpSize, kTiles = kSlots / 8;
constexpr int kPackLength = kPackSize<__half>;
constexpr int kStepDepth = kThreads / 8 * kPackLength;  // Four lanes share a row of either factor.
constexpr int kSteps = 2;                               // In flight at once: as many as 128 registers hold.

// The norm of one row of x, as far as one warp has seen it.
struct RunningNorm {
  float squares = 0;
  float scale = 1;

  // Normalises the next packs in place. Returns the factor that brings earlier sums to the new scale.
  template <typename T>
  __device__ __forceinline__ float apply(Pack<T> (&x)[kSteps], const Pack<T> (&gamma)[kSteps], const FusedLinear& op) {
    float added = 0;
#pragma unroll
    for (const Pack<T>& pack : x) added = dot(pack, pack, added);
    squares += sum_over<4>(added);
    const float earlier_scale = scale;
    scale = rsqrtf(__fdividef(squares, op.x.width) + op.epsilon + FLT_MIN);  // Finite for zeros, whatever epsilon is.
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      float values[kPackLength];
#pragma unroll
      for (int i = 0; i < kPackLength; ++i) values[i] = x[step][i] * scale * gamma[step][i];
      x[step] = narrow_pack<T>(values);
    }
    return __fdividef(scale, earlier_scale);
  }
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 2) fused_linear_skinny(FusedLinear op, Overlap overlap) {
  const int warp = threadIdx.x / kWarpSize, group = threadIdx.x % kWarpSize / 4;
  const int own_depth = (4 * warp + threadIdx.x % 4) * kPackLength;
  const WeightSlots<T, kSlots> slots(op, blockIdx.x);
  int depth = 0;

  Pack<T> weights[kSteps][kTiles], gamma[kSteps];
  const auto load_step = [&](const Operand& matrix, int row, int step) {  // Spare rows repeat the last.
    return load_pack<T>(matrix, min(row, matrix.rows - 1), depth + step * kStepDepth + own_depth);
  };
  const auto load_weights = [&] {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        weights[step][tile] = load_step(op.weight, blockIdx.x * kSlots + 8 * tile + group, step);
      gamma[step] = load_step(op.gamma, 0, step);
    }
  };
  load_weights();
  const T bias = slots.load_bias();
  wait_for_earlier_kernel(overlap);

  float sums[kTiles][4] = {};
  RunningNorm norms[2];  // Of mma's rows `group` and `group + 8`.
#pragma unroll 1
  while (true) {
    Pack<T> x[2][kSteps];
#pragma unroll
    for (int i = 0; i < 2 * kSteps; ++i) x[i % 2][i / 2] = load_step(op.x, group + i % 2 * 8, i / 2);
    if (op.gamma) {
      const float factors[2] = {norms[0].apply(x[0], gamma, op), norms[1].apply(x[1], gamma, op)};
#pragma unroll
      for (int i = 0; i < 4 * kTiles; ++i) sums[i / 4][i % 4] *= factors[i / 2 % 2];
    }
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const uint4 a = x[0][step].bytes, b = x[1][step].bytes, w = weights[step][tile].bytes;
        mma_16x8x16<T>(sums[tile], {a.x, b.x, a.y, b.y}, w.x, w.y);
        mma_16x8x16<T>(sums[tile], {a.z, b.z, a.w, b.w}, w.z, w.w);
      }
    }
    depth += kSteps * kStepDepth;
    if (depth >= op.x.width) break;
    load_weights();
  }

  // A row's squares follow its sums. An odd multiple of 8 spreads rows over the banks.
  FL_SHARED(float[kWarps][kMostRows][kSlots + 8], of_warp);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float* const to = of_warp[warp][group + 8 * half];
    const float unscale = __fdividef(1, norms[half].scale);
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile)
      store_pair(to + 8 * tile + 2 * (threadIdx.x % 4), sums[tile][2 * half] * unscale,
                 sums[tile][2 * half + 1] * unscale);
    if (threadIdx.x % 4 == 0) to[kSlots] = norms[half].squares;
  }
  __syncthreads();

#pragma unroll 1
  for (int row = warp; row < op.y.rows; row += kWarps) {
    float sum = 0, squares = 0;
    for (const auto& partial : of_warp) {
      sum += partial[row][threadIdx.x % kSlots];
      squares += partial[row][kSlots];
    }
    slots.finish(row, sum, squares, bias);
  }
}

}  // namespace fused_skinny
}  // namespace

// One row is left to the GEMV, as the plain Linear's times on an H100 advise.
Support supports_fused_linear_skinny(const FusedLinear& op, const DeviceInfo& device) {
  if (op.x.rows < 2 || op.x.rows > fused_skinny::kMostRows) return needs("2 to 16 rows");
  if (op.x.width % kPackSize<__half> != 0) return needs("a depth that is a multiple of 8");
  return has_tensor_cores(op.y.dtype, device);
}

void launch_fused_linear_skinny(const FusedLinear& op, const LaunchContext& context) {
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    const LaunchShape shape{.grid = dim3(WeightSlots<T, fused_skinny::kSlots>::blocks(op)),
                            .block = dim3(fused_skinny::kThreads)};
    launch_dependent(fused_skinny::fused_linear_skinny<T>, shape, context, op);
  });
}

}  // namespace floorline::cuda
