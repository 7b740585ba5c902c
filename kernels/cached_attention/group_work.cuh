#pragma once

// A block attends for the query heads that share a KV head, its members, so that it reads each key and value once for
// them all. The grid is KV heads x parts of their keys x runs of kMostMembers members.

#include "kernels/cached_attention/key_sweep.cuh"

namespace floorline::cuda::group_sweep {

using key_sweep::kThreads;
using key_sweep::Partial;

inline constexpr int kWarps = kThreads / kWarpSize;
inline constexpr int kMostMembers = kWarps;  // A warp turns one query.

struct Work {
  CachedAttention::Head head;
  int members;
  int first_query;  // Counted over the query heads of all sequences.
  int query_column;
  int last_stored;  // The new token is not in the cache yet.

  __device__ __forceinline__ Work(const CachedAttention& op, int group, Overlap overlap)
      : head(key_sweep::head_of_block(op, overlap)),
        members(min(kMostMembers, group - static_cast<int>(blockIdx.z) * kMostMembers)),
        first_query(blockIdx.x * group + blockIdx.z * kMostMembers),
        query_column(head.column * group + blockIdx.z * kMostMembers * op.head_size()),
        last_stored(op.k ? head.position - 1 : head.position) {}

  // Replaces each position by the row of its key in the cache, or by -1 if it has none there. All owners are asked for
  // at once, or each key's loads would wait for its own.
  template <int kCount>
  __device__ __forceinline__ void find_rows(const CachedAttention& op, int (&keys)[kCount]) const {
    int to_owner[kCount] = {};
    if (op.owners) {
#pragma unroll
      for (int n = 0; n < kCount; ++n)
        to_owner[n] = __ldcg(op.owners.row<int32_t>(head.sequence) + min(keys[n], head.position)) - head.sequence;
    }
    const int first = head.first_key, rows_of_sequence = op.shape.rows(1);
#pragma unroll
    for (int n = 0; n < kCount; ++n)
      keys[n] = keys[n] <= last_stored ? first + keys[n] + to_owner[n] * rows_of_sequence : -1;
  }

  __device__ __forceinline__ bool is_new(int key) const { return key > last_stored && key == head.position; }
};

// 16 bytes of the key in a row that find_rows() gave, or of its value. Zeros where there is none.
template <typename T>
__device__ __forceinline__ Pack<T> fetch_pack(const CachedAttention& op, int row, bool of_value, int column) {
  if (row < 0 || column >= op.head_size()) return {};
  return {__ldcg(reinterpret_cast<const uint4*>(op.cache.row<T>(of_value ? row + op.shape.context : row) + column))};
}

}  // namespace floorline::cuda::group_sweep
