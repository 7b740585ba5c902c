// y[r] = the first largest of logits[r, :], or a draw from them; positions[r] += 1
// Mapping:  a block for a row, which stays in cache from one pass to the next. Greedy is one pass.
// Numerics: weights are worked out in fp32, and summed exactly. Logits are compared exactly.

#include "kernels/choose/cuda_variants.h"
#include "kernels/choose/search.cuh"
#include "kernels/cuda/dispatch.cuh"

namespace floorline::cuda {
namespace choice {
namespace {

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) choose_block_per_row(Choose op, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const float share = draw_for_row(op);
  const Token best = first_largest<T, kThreads>(op.logits, packs_of<T>(op.logits).share_of_thread());
  if (!op.sampling.is_greedy()) return sample_whole_row<T>(op, Scale::of(op, best.logit), share);
  if (threadIdx.x == 0) finish(op, best.id);
}

}  // namespace
}  // namespace choice

void launch_choose_block_per_row(const Choose& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.y.rows), .block = dim3(choice::kThreads)};
  with_type(op.logits.dtype,
            [&]<typename T>() { launch_dependent(choice::choose_block_per_row<T>, shape, context, op); });
}

}  // namespace floorline::cuda
