#pragma once

// What the kernels of fused_linear.h share: which rows of the weight a block has, and how its sums become y.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/gated_linear/fused_linear.h"

namespace floorline::cuda {

// A block has kSlots rows of the weight. With a gate, the first half are gate's and the second the same rows of up.
template <typename T, int kSlots>
struct WeightSlots {
  static constexpr int kHalf = kSlots / 2;
  static_assert(GatedLinear::kBand % kHalf == 0);

  const FusedLinear& op;
  const int first_column;

  static constexpr int columns(const FusedLinear& op) { return op.is_gated ? kHalf : kSlots; }
  static constexpr int blocks(const FusedLinear& op) { return ceil_div(op.y.width, columns(op)); }

  __device__ __forceinline__ WeightSlots(const FusedLinear& op, int block)
      : op(op), first_column(block * columns(op)) {}

  __device__ __forceinline__ int weight_row(int slot) const {
    return (op.is_gated ? GatedLinear::gate_row(first_column) : first_column) + slot % kHalf +
           slot / kHalf * (op.is_gated ? GatedLinear::kBand : kHalf);
  }

  // A thread finishes one slot. Its bias is widened late, so that nothing waits for it before then.
  __device__ __forceinline__ T load_bias() const {
    const int index = weight_row(threadIdx.x % kSlots);
    return index < op.bias.width ? op.bias.row<T>(0)[index] : T{};
  }

  // The whole warp calls. `sum` lacks the norm's scale, which comes from the sum of the squares in x's row.
  __device__ __forceinline__ void finish(int row, float sum, float squares, T bias) const {
    const float scale = op.gamma ? rsqrtf(squares / op.x.width + op.epsilon) : 1;
    float y[1] = {sum * scale + static_cast<float>(bias)};
    const float up = __shfl_xor_sync(kAllLanes, y[0], kHalf);
    activate(op.function, y);
    if (const int slot = threadIdx.x % kSlots; row < op.y.rows && slot < columns(op))
      store_element<T>(op.y, row, first_column + slot, op.is_gated ? y[0] * up : y[0]);
  }
};

}  // namespace floorline::cuda
