#pragma once

// Reductions over a team of kThreads threads: a run of a warp's lanes, or a whole one-dimensional block. Every thread
// of the warp or block must call, and each gets its team's result. The order is fixed, so results repeat exactly.

#include "kernels/cuda/simt.cuh"

namespace floorline::cuda {

inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

template <int kThreads, typename Value, typename Combine>
__device__ __forceinline__ Value reduce(Value value, Combine combine) {
  if constexpr (kThreads <= kWarpSize) {
#pragma unroll
    for (int distance = kThreads / 2; distance > 0; distance /= 2)
      value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  } else {
    constexpr int kWarps = kThreads / kWarpSize;
    FL_SHARED(Value[kWarps], of_warp);
    value = reduce<kWarpSize>(value, combine);
    if (threadIdx.x % kWarpSize == 0) of_warp[threadIdx.x / kWarpSize] = value;
    __syncthreads();
    value = reduce<kWarps>(of_warp[threadIdx.x % kWarps], combine);
    __syncthreads();  // The next reduction writes of_warp again.
  }
  return value;
}

template <int kThreads>
__device__ __forceinline__ float sum_over(float value) {
  return reduce<kThreads>(value, [](float a, float b) { return a + b; });
}

template <int kThreads>
__device__ __forceinline__ float max_over(float value) {
  return reduce<kThreads>(value, [](float a, float b) { return fmaxf(a, b); });
}

// Sums each of kCount values over a warp, of which lane l gets number l * kCount / 32. At each step a lane hands half
// of its values to its partner, so a value costs about one shuffle, not five.
template <int kCount, int kLanes = kWarpSize>
__device__ __forceinline__ float sum_each_over_warp(const float (&values)[kCount]) {
  if constexpr (kCount == 1) {
    return sum_over<kLanes>(values[0]);
  } else {
    const bool keeps_high = threadIdx.x & kLanes / 2;
    float kept[kCount / 2];
#pragma unroll
    for (int i = 0; i < kCount / 2; ++i) {
      const float low = values[i], high = values[kCount / 2 + i];
      kept[i] = (keeps_high ? high : low) + __shfl_xor_sync(kAllLanes, keeps_high ? low : high, kLanes / 2);
    }
    return sum_each_over_warp<kCount / 2, kLanes / 2>(kept);
  }
}

}  // namespace floorline::cuda
