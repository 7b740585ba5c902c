// y = function(the sum of a split product's slices + bias + residual)
// Mapping:  a thread finishes 16 bytes of y.
// Layout:   fp16 or bf16.
// Numerics: fp32, in the order of the slices.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/linear/partial_sums.cuh"

namespace floorline::cuda {
namespace {

// Asking for only one block a multiprocessor frees ptxas to spend registers, and so to start all the loads at once.
template <typename T>
__global__ void __launch_bounds__(partial_sums::kThreads, 1)
    linear_partial_sums(Linear op, PartialSums sums, Overlap overlap) {
  const int column = (blockIdx.x * partial_sums::kThreads + threadIdx.x) * partial_sums::kPack;
  const Pack<T> bias = load_pack<T>(op.bias, 0, column);
  wait_for_earlier_kernel(overlap);
  if (column < op.y.width) partial_sums::finish_pack(op, sums, bias, blockIdx.y, column);
}

}  // namespace

void add_partial_sums(const Linear& op, PartialSums sums, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(ceil_div(op.y.width, partial_sums::kThreads * partial_sums::kPack), op.y.rows),
                          .block = dim3(partial_sums::kThreads)};
  with_16_bit_type(op.y.dtype,
                   [&]<typename T>() { launch_dependent(linear_partial_sums<T>, shape, context, op, sums); });
}

}  // namespace floorline::cuda
