#pragma once

// A block's sweep over a head's keys, or over its share of them. They are dealt out to teams of a few lanes. A lane has
// 16 bytes of the query, and reads the same 16 of its team's keys and values. Each team runs a softmax of its own, so
// none waits for another until they combine at the end. The time goes in waiting for memory, so a lane asks for several
// keys and values before it uses any.

#include "kernels/cached_attention/cached_attention.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda::key_sweep {

inline constexpr int kThreads = 256;
inline constexpr int kLargestHead = kWarpSize * kPackSize<float>;

// with_head(op, [&]<typename T, int kHead, bool kHasOwners>() { ... }), where kHead is at least the head size.
template <typename Action>
void with_head(const CachedAttention& op, const Action& action) {
  with_type(op.y.dtype, [&]<typename T>() {
    with_bound<64, kLargestHead>(op.head_size(), [&]<int kHead>() {
      op.owners ? action.template operator()<T, kHead, true>() : action.template operator()<T, kHead, false>();
    });
  });
}

// Self-attention's position and cache are from earlier steps, and may be read while the kernel ahead still runs: from
// L2, since L1 may hold an older copy. That kernel may be the one that fills cross-attention's cache.
__device__ __forceinline__ CachedAttention::Head head_of_block(const CachedAttention& op, Overlap overlap) {
  if (!op.k) wait_for_earlier_kernel(overlap);
  CachedAttention::Head head = op.head(blockIdx.x);
  head.position = __ldcg(op.positions.row<int32_t>(head.sequence));
  return head;
}

// Attention over some of a head's keys, perhaps none, before the division by the total.
template <int kHead>
struct alignas(16) Partial {
  float output[kHead];
  float largest;
  float total;
};

// One column of a Partial.
struct Column {
  RunningSoftmax softmax;
  float output = 0;

  __device__ float normalized() const { return output / softmax.total; }

  template <int kHead>
  __device__ __forceinline__ void store(Partial<kHead>& partial, unsigned column) const {
    if (column < kHead) partial.output[column] = output;
    if (column == 0) {
      partial.largest = softmax.largest;
      partial.total = softmax.total;
    }
  }
};

// Sums up to kMost partials, in their order. No load is behind a branch, so all are in flight at once.
template <int kMost, int kHead>
__device__ __forceinline__ Column combine(const Partial<kHead>* partials, int count, int column) {
  Column combined;
#pragma unroll
  for (int i = 0; i < kMost; ++i)
    combined.softmax.largest = fmaxf(combined.softmax.largest, partials[min(i, count - 1)].largest);
#pragma unroll
  for (int i = 0; i < kMost; ++i) {
    const Partial<kHead>& partial = partials[min(i, count - 1)];
    const float factor = combined.softmax.weight(partial.largest) * (i < count ? 1.0F : 0.0F);
    combined.softmax.total += factor * partial.total;
    combined.output += factor * partial.output[column];
  }
  return combined;
}

// A lane's 16 bytes of each of a head's keys and values. Its offsets are 32-bit, to keep the way to a load short.
template <typename T>
struct Lane {
  T* keys;
  T* values;
  int stride;
  int last_stored;  // -1 for a lane past the head's size.
  int sequence;

  __device__ T* key(int position) const { return keys + position * stride; }
  __device__ T* value(int position) const { return values + position * stride; }
};

// What a team has made of its keys so far, as one of its lanes holds it.
template <typename T, int kHead, int kKeysInFlight, bool kHasOwners>
struct Team {
  static constexpr int kLanes = kHead / kPackSize<T>;

  int column = threadIdx.x % kLanes * kPackSize<T>;
  RunningSoftmax softmax;
  float output[kPackSize<T>] = {};
  Pack<T> keys[kKeysInFlight], values[kKeysInFlight];

  // Asks for every `step`-th key from `first_key` on, kKeysInFlight of them, as far as the cache has them already.
  __device__ __forceinline__ void fetch(const CachedAttention& op, int position, const Lane<T>& lane, int first_key,
                                        int step) {
    int owners[kKeysInFlight] = {};  // All are asked for at once, or each key's loads would wait for its own.
#pragma unroll
    for (int n = 0; kHasOwners && n < kKeysInFlight; ++n)
      owners[n] = __ldcg(op.owners.row<int32_t>(lane.sequence) + min(first_key + n * step, position));
#pragma unroll
    for (int n = 0; n < kKeysInFlight; ++n) {
      keys[n] = values[n] = {};
      if (const int key = first_key + n * step; key <= lane.last_stored) {
        const int64_t to_owner = kHasOwners ? op.shape.rows(owners[n] - lane.sequence) * lane.stride : 0;
        keys[n].bytes = __ldcg(reinterpret_cast<const uint4*>(lane.key(key) + to_owner));
        values[n].bytes = __ldcg(reinterpret_cast<const uint4*>(lane.value(key) + to_owner));
      }
    }
  }

  // Takes in those keys. Any past `last_key` are hidden.
  __device__ __forceinline__ void attend(float scale, int last_key, Pack<T> query, int first_key, int step) {
    float scores[kKeysInFlight];
    float largest = kHidden;
#pragma unroll
    for (int n = 0; n < kKeysInFlight; ++n) {
      const float score = sum_over<kLanes>(dot(query, keys[n])) * scale;
      scores[n] = first_key + n * step <= last_key ? score : kHidden;
      largest = fmaxf(largest, scores[n]);
    }

    const float rescale = softmax.raise_to(largest);
    for (float& sum : output) sum *= rescale;
#pragma unroll
    for (int n = 0; n < kKeysInFlight; ++n) {
      const float weight = softmax.add(scores[n]);
      for (int i = 0; i < kPackSize<T>; ++i) output[i] += weight * values[n][i];
    }
  }

  // Starts from the new token, which is not in the cache yet. Only one team `has_it`.
  __device__ __forceinline__ void start_from(float scale, Pack<T> query, Pack<T> key, Pack<T> value, bool has_it) {
    const float score = sum_over<kLanes>(dot(query, key)) * scale;
    if (!has_it) return;
    softmax.largest = score;
    softmax.total = softmax.weight(score);
    for (int i = 0; i < kPackSize<T>; ++i) output[i] = value[i];
  }

  __device__ __forceinline__ void combine_warp_into(Partial<kHead>& partial) {
    const auto over_teams = [](float value, auto combine) {
#pragma unroll
      for (int distance = kLanes; distance < kWarpSize; distance *= 2)
        value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
      return value;
    };
    const auto add = [](float a, float b) { return a + b; };
    const float rescale = softmax.raise_to(over_teams(softmax.largest, [](float a, float b) { return fmaxf(a, b); }));
    const float total = over_teams(softmax.total, add);
#pragma unroll
    for (float& sum : output) sum = over_teams(sum * rescale, add);

    if (threadIdx.x % kWarpSize < kLanes)
      for (int i = 0; i < kPackSize<T>; i += kPackSize<float>) store_pack(partial.output + column + i, output + i);
    if (threadIdx.x % kWarpSize == 0) {
      partial.largest = softmax.largest;
      partial.total = total;
    }
  }
};

// Appends the new key and value, and attends to the keys that fall to this block, which is number `part` of the head's
// `parts`. Keys go round the teams of all those blocks, so the shares are even at any position. Thread c, if that is
// less than kHead, gets column c.
template <typename T, int kHead, int kKeysInFlight, bool kHasOwners>
__device__ __forceinline__ Column sweep(const CachedAttention& op, const CachedAttention::Head& head, int part,
                                        int parts, Overlap overlap) {
  Team<T, kHead, kKeysInFlight, kHasOwners> team;
  constexpr int kLanes = decltype(team)::kLanes, kWarps = kThreads / kWarpSize;
  const int teams = parts * (kThreads / kLanes);
  const int number = (part * kThreads + threadIdx.x) / kLanes;

  const bool has_columns = team.column < op.head_size();
  const int column = has_columns ? team.column : 0;
  const int last_stored = op.k ? head.position - 1 : head.position;
  const Lane<T> lane{op.cache.row<T>(head.first_key) + column, op.cache.row<T>(head.first_value) + column,
                     op.cache.stride, has_columns ? last_stored : -1, head.sequence};
  const bool appends = op.k && number == head.position % teams;
  team.fetch(op, head.position, lane, number, teams);
  if (op.k) wait_for_earlier_kernel(overlap);

  const auto load = [&](const Operand& matrix) {
    return has_columns ? load_pack<T>(matrix, head.sequence, head.column + column) : Pack<T>{};
  };
  const Pack<T> query = load(op.q), new_key = load(op.k), new_value = load(op.v);
  if (appends && has_columns) {
    store_16_bytes(lane.key(head.position), new_key.bytes);
    store_16_bytes(lane.value(head.position), new_value.bytes);
  }
  team.start_from(op.scale, query, new_key, new_value, appends);

  // The teams of a warp shuffle together, so they all go on while the first of them has a key.
  const int number_in_warp = threadIdx.x % kWarpSize / kLanes;
  for (int key = number;;) {
    team.attend(op.scale, last_stored, query, key, teams);
    key += teams * kKeysInFlight;
    if (key - number_in_warp > last_stored) break;
    team.fetch(op, head.position, lane, key, teams);
  }

  FL_SHARED(Partial<kHead>[kWarps], of_warp);
  team.combine_warp_into(of_warp[threadIdx.x / kWarpSize]);
  __syncthreads();
  return threadIdx.x < kHead ? combine<kWarps>(of_warp, kWarps, threadIdx.x) : Column{};
}

}  // namespace floorline::cuda::key_sweep
