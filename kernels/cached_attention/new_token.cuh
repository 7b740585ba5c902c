#pragma once

// Brings a step's queries, key and value to a block's shared memory, by way of the norm and the rotation.

#include "kernels/cached_attention/group_work.cuh"

namespace floorline::cuda::group_sweep {

// Zeros fill out each head, and stand for the members that the block lacks.
template <typename T, int kHead>
struct NewToken {
  float queries[kMostMembers][kHead + kPackSize<float>];  // The spare pack spreads the members over the banks.
  T key[kHead];
  T value[kHead];
};

// A head in a warp, as it is stored. A lane has the same elements of both halves, which the rotation mixes.
template <typename T, int kHead>
struct Halves {
  static constexpr int kPairs = kHead / 2 / kWarpSize;

  T low[kPairs] = {}, high[kPairs] = {};

  static __device__ __forceinline__ int place(int pair) { return pair * kWarpSize + threadIdx.x % kWarpSize; }

  __device__ __forceinline__ void load(const Operand& matrix, int row, int column, int half, bool is_wanted) {
#pragma unroll
    for (int n = 0; n < kPairs; ++n) {
      if (!matrix || !is_wanted || place(n) >= half) continue;
      low[n] = matrix.row<T>(row)[column + place(n)];
      high[n] = matrix.row<T>(row)[column + half + place(n)];
    }
  }

  // With `fills_out`, all kHead columns.
  template <typename To>
  __device__ __forceinline__ void store(To* head, int half, bool fills_out) const {
#pragma unroll
    for (int n = 0; n < kPairs; ++n) {
      const bool is_inside = place(n) < half;
      if (!is_inside && !fills_out) continue;
      head[is_inside ? place(n) : 2 * place(n)] = static_cast<To>(low[n]);
      head[is_inside ? half + place(n) : 2 * place(n) + 1] = static_cast<To>(high[n]);
    }
  }
};

template <typename T, int kHead>
__device__ __forceinline__ Halves<float, kHead> turned(const CachedAttention& op, const Halves<T, kHead>& x,
                                                       const Halves<T, kHead>& gamma,
                                                       const Halves<float, kHead>& cos_sin) {
  constexpr int kPairs = Halves<T, kHead>::kPairs;
  Halves<float, kHead> y;
  float squares = 0;
#pragma unroll
  for (int n = 0; n < kPairs; ++n) {
    y.low[n] = static_cast<float>(x.low[n]);
    y.high[n] = static_cast<float>(x.high[n]);
    squares += y.low[n] * y.low[n] + y.high[n] * y.high[n];
  }
  if (op.q_gamma) {
    const float scale = rsqrtf(sum_over<kWarpSize>(squares) / op.head_size() + op.epsilon);
#pragma unroll
    for (int n = 0; n < kPairs; ++n) {
      y.low[n] *= scale * static_cast<float>(gamma.low[n]);
      y.high[n] *= scale * static_cast<float>(gamma.high[n]);
    }
  }
#pragma unroll
  for (int n = 0; op.cos_sin && n < kPairs; ++n) {
    const float a = y.low[n], b = y.high[n];
    y.low[n] = a * cos_sin.low[n] - b * cos_sin.high[n];
    y.high[n] = b * cos_sin.low[n] + a * cos_sin.high[n];
  }
  return y;
}

// Waits for the kernel ahead, and then makes one round trip for all that it needs. Warp w has member w, and the last
// warp the key and value, which the KV head's first block also appends to the cache. It ends with a barrier.
template <typename T, int kHead>
__device__ __forceinline__ void take_in(NewToken<T, kHead>& token, const CachedAttention& op, const Work& work,
                                        Overlap overlap) {
  const CachedAttention::Head& head = work.head;
  const int warp = threadIdx.x / kWarpSize, half = op.head_size() / 2;
  const bool has_query = warp < work.members, has_key = op.k && warp == kWarps - 1;

  Halves<T, kHead> q_gamma, k_gamma, q, k, v;
  Halves<float, kHead> cos_sin;
  q_gamma.load(op.q_gamma, 0, 0, half, has_query);
  k_gamma.load(op.k_gamma, 0, 0, half, has_key);
  if (op.k) wait_for_earlier_kernel(overlap);
  q.load(op.q, head.sequence, work.query_column + warp * op.head_size(), half, has_query);
  k.load(op.k, head.sequence, head.column, half, has_key);
  v.load(op.v, head.sequence, head.column, half, has_key);
  cos_sin.load(op.cos_sin, head.sequence, 0, half, has_query || has_key);

  (has_query ? turned(op, q, q_gamma, cos_sin) : Halves<float, kHead>{}).store(token.queries[warp], half, true);
  if (has_key) {
    const Halves<float, kHead> key = turned(op, k, k_gamma, cos_sin);
    key.store(token.key, half, true);
    v.store(token.value, half, true);
    if (blockIdx.y == 0 && blockIdx.z == 0) {
      key.store(op.cache.row<T>(head.first_key + head.position), half, false);
      v.store(op.cache.row<T>(head.first_value + head.position), half, false);
    }
  }
  __syncthreads();
}

}  // namespace floorline::cuda::group_sweep
