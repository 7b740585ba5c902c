#pragma once

// Adds up the slices of a split-K GEMM, and applies its epilogue.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda::partial_sums {

inline constexpr int kThreads = 4 * kWarpSize;
inline constexpr int kPack = kPackSize<__half>;
inline constexpr int kSlicesInFlight = 6;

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

}  // namespace floorline::cuda::partial_sums
