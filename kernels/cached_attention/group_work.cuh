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
  int warp;
  int members;
  int first_query;  // Counted over the query heads of all sequences.
  int query_column;
  int last_stored;  // The new token is not in the cache yet.

  __device__ __forceinline__ Work(const CachedAttention& op, int group, Overlap overlap)
      : head(key_sweep::head_of_block(op, overlap)),
        warp(__shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0)),  // So the compiler knows that a warp branches as one.
        members(min(kMostMembers, group - static_cast<int>(blockIdx.z) * kMostMembers)),
        first_query(blockIdx.x * group + blockIdx.z * kMostMembers),
        query_column(head.column * group + blockIdx.z * kMostMembers * op.head_size()),
        last_stored(op.k ? head.position - 1 : head.position) {}

  // As the op's rows_to(). All owners are asked for at once, or each key's loads would wait for its own.
  template <int kKeys>
  __device__ __forceinline__ void find_rows(const CachedAttention& op, const int (&positions)[kKeys],
                                            int (&rows)[kKeys]) const {
#pragma unroll
    for (int n = 0; n < kKeys; ++n) rows[n] = positions[n];
    if (!op.owners) return;
    const int32_t* const owners = op.owners.row<int32_t>(head.sequence);
    const int rows_of_sequence = op.shape.rows(1);
#pragma unroll
    for (int n = 0; n < kKeys; ++n)
      rows[n] += (__ldcg(owners + min(positions[n], head.position)) - head.sequence) * rows_of_sequence;
  }

  __device__ __forceinline__ bool is_new(int key) const { return key > last_stored && key == head.position; }
};

// A lane's way to some columns of a head's keys, or of its values. An address costs one multiply-add.
template <typename T>
struct CacheColumns {
  const char* first;
  int row_bytes;
  int columns_left;  // Of the head.

  __device__ __forceinline__ CacheColumns(const CachedAttention& op, int64_t first_row, int column)
      : first(reinterpret_cast<const char*>(op.cache.row<T>(first_row) + column)),
        row_bytes(op.cache.stride * sizeof(T)),
        columns_left(op.head_size() - column) {}

  // Asks for 16 bytes of every kApart columns, in each of these positions. What the cache lacks comes as zeros.
  template <int kApart, int kKeys, int kRuns>
  __device__ __forceinline__ void fetch(Pack<T> (&packs)[kKeys][kRuns], const Work& work, const int* positions,
                                        const int* rows) const {
#pragma unroll
    for (int n = 0; n < kKeys; ++n) {
      const auto* const row = reinterpret_cast<const uint4*>(first + int64_t{rows[n]} * row_bytes);
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        packs[n][run] = {};
        if (positions[n] <= work.last_stored && run * kApart < columns_left)
          packs[n][run].bytes = __ldcg(row + run * kApart / kPackSize<T>);
      }
    }
  }
};

}  // namespace floorline::cuda::group_sweep
