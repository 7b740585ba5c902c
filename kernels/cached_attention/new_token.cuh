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

  Halves() = default;

  // Zeros, unless it `is_wanted`.
  __device__ __forceinline__ Halves(const T* head, int half, bool is_wanted) {
#pragma unroll
    for (int n = 0; n < kPairs; ++n) {
      const bool loads = is_wanted & (place(n) < half);  // The loads are predicated, not branched around.
      low[n] = loads ? head[place(n)] : T{};
      high[n] = loads ? head[half + place(n)] : T{};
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
    const float scale = rsqrtf(__fdividef(sum_over<kWarpSize>(squares), op.head_size()) + op.epsilon);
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
  const int warp = work.warp, half = op.head_size() / 2;
  const bool has_query = warp < work.members, has_key = op.k && warp == kWarps - 1;

  const T* const of_q = op.q.row<T>(head.sequence) + (work.query_column + warp * op.head_size());
  const T* const of_k = op.k.row<T>(head.sequence) + (op.k ? head.column : 0);
  const T* const of_v = op.v.row<T>(head.sequence) + (op.k ? head.column : 0);
  const float* const angles = op.cos_sin.row<float>(head.sequence);
  const Halves<T, kHead> q_gamma(op.q_gamma.row<T>(0), half, op.q_gamma && has_query);
  const Halves<T, kHead> k_gamma(op.k_gamma.row<T>(0), half, op.k_gamma && has_key);
  if (op.k) wait_for_earlier_kernel(overlap);
  const Halves<T, kHead> q(of_q, half, has_query), k(of_k, half, has_key), v(of_v, half, has_key);
  const Halves<float, kHead> cos_sin(angles, half, bool(op.cos_sin));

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
