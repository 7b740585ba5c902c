// dq, dk and dv, for any head size and alignment
// Mapping:  a block is one warp, with one token. It meets 32 others at a time: first each lane takes one of them, then
//           each lane adds up columns of their rows.
// Numerics: fp32 throughout.

#include "kernels/attention_gradient/sweeps.cuh"

namespace floorline::cuda {
namespace {

template <typename T, Sweep kSweep>
__global__ void attention_gradient_warp_per_token(AttentionGradient op, QueryStatistics* statistics, Overlap overlap) {
  const SweepWork<kSweep> work(op, statistics, 1);
  wait_for_earlier_kernel(overlap);
  if (work.first >= work.end) return;

  FL_SHARED(float[kWarpSize], weights);
  FL_SHARED(float[kWarpSize], slopes);
  float* by_slopes = dynamic_shared<float>();  // Each [head_size], of which a lane touches only its own columns.
  float* by_weights = by_slopes + work.head_size;
  const int lane = threadIdx.x;
  for (int c = lane; c < work.head_size; c += kWarpSize) by_slopes[c] = by_weights[c] = 0;
  const auto at = [&](const Operand& matrix, int token, int c) {
    return load_element<T>(matrix, token, work.column + c);
  };

  RunningStatistics running;
  for (int first = work.first_other; first < work.end_of_others; first += kWarpSize) {
    const int count = min(kWarpSize, work.end_of_others - first);
    float score = 0, slope = 0;
    for (int c = 0; c < work.head_size && lane < count; ++c) {
      score += at(work.own_scored(), work.first, c) * at(work.other_scored(), first + lane, c);
      slope += at(work.own_sloped(), work.first, c) * at(work.other_sloped(), first + lane, c);
    }
    work.meet(work.first, first + lane, score, slope, running);
    if constexpr (kSweep != Sweep::kStatistics) {
      weights[lane] = score;
      slopes[lane] = slope;
      __syncwarp();
      for (int c = lane; c < work.head_size; c += kWarpSize) {
        for (int i = 0; i < count; ++i) {
          by_slopes[c] += slopes[i] * at(work.other_scored(), first + i, c);
          if constexpr (kSweep == Sweep::kKeys) by_weights[c] += weights[i] * at(work.other_sloped(), first + i, c);
        }
      }
      __syncwarp();
    }
  }

  if constexpr (kSweep == Sweep::kStatistics) {
    work.template store_statistics<kWarpSize>(work.first, running);
  } else {
    for (int c = lane; c < work.head_size; c += kWarpSize)
      work.template store<T>(work.first, c, by_slopes[c], by_weights[c]);
  }
}

}  // namespace

void launch_attention_gradient_warp_per_token(const AttentionGradient& op, const LaunchContext& context) {
  with_type(op.dy.dtype, [&]<typename T>() {
    for_each_sweep(op, 1, [&]<Sweep kSweep>(dim3 grid) {
      const LaunchShape shape{
          .grid = grid, .block = dim3(kWarpSize), .shared_bytes = 2 * sizeof(float) * op.forward.head_size()};
      launch_dependent(attention_gradient_warp_per_token<T, kSweep>, shape, context, op,
                       reinterpret_cast<QueryStatistics*>(context.workspace));
    });
  });
}

}  // namespace floorline::cuda
