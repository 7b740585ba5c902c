#pragma once

#include "kernels/cuda/reduce.cuh"

namespace floorline::cuda {

// A one-dimensional block in the place of team.h's OneThread.
template <int kThreads>
struct BlockTeam {
  template <typename Visit>
  static __device__ __forceinline__ void for_each(int count, const Visit& visit) {
    for (int i = threadIdx.x; i < count; i += kThreads) visit(i);
    __syncthreads();
  }

  template <typename Value, typename Take, typename Combine>
  static __device__ __forceinline__ Value map_reduce(int count, Value value, const Take& take, const Combine& combine) {
    for (int i = threadIdx.x; i < count; i += kThreads) take(value, i);
    return reduce<kThreads>(value, combine);
  }
};

}  // namespace floorline::cuda
