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
  int last_key;  // -1 for a lane past the head's size.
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

  // Takes in every `step`-th key from `first_key` on, kKeysInFlight of them. Those past the position are hidden.
  __device__ __forceinline__ void attend(const CachedAttention& op, int position, const Lane<T>& lane, Pack<T> query,
                                         int first_key, int step) {
    Pack<T> keys[kKeysInFlight] = {};
    Pack<T> values[kKeysInFlight] = {};
    int owners[kKeysInFlight] = {};  // All are asked for at once, or each key's loads would wait for its own.
#pragma unroll
    for (int n = 0; kHasOwners && n < kKeysInFlight; ++n)
      owners[n] = op.owners.row<int32_t>(lane.sequence)[min(first_key + n * step, position)];
#pragma unroll
    for (int n = 0; n < kKeysInFlight; ++n) {
      if (const int key = first_key + n * step; key <= lane.last_key) {
        const int64_t to_owner = kHasOwners ? op.shape.rows(owners[n] - lane.sequence) * lane.stride : 0;
        keys[n] = load_pack(lane.key(key) + to_owner);
        values[n] = load_pack(lane.value(key) + to_owner);
      }
    }

    float scores[kKeysInFlight];
    float largest = kHidden;
#pragma unroll
    for (int n = 0; n < kKeysInFlight; ++n) {
      const float score = sum_over<kLanes>(dot(query, keys[n])) * op.scale;
      scores[n] = first_key + n * step <= position ? score : kHidden;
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
                                        int parts) {
  Team<T, kHead, kKeysInFlight, kHasOwners> team;
  constexpr int kLanes = decltype(team)::kLanes, kWarps = kThreads / kWarpSize;
  const int teams = parts * (kThreads / kLanes);
  const int number = (part * kThreads + threadIdx.x) / kLanes;

  const bool has_columns = team.column < op.head_size();
  const int column = has_columns ? team.column : 0;
  const Lane<T> lane{op.cache.row<T>(head.first_key) + column, op.cache.row<T>(head.first_value) + column,
                     op.cache.stride, has_columns ? head.position : -1, head.sequence};

  // The lanes that append the new key and value are the ones that will read them, so no barrier is needed.
  Pack<T> query{};
  if (has_columns) {
    query = load_pack<T>(op.q, head.sequence, head.column + column);
    const Pack<T> key = load_pack<T>(op.k, head.sequence, head.column + column);
    const Pack<T> value = load_pack<T>(op.v, head.sequence, head.column + column);
    if (op.k && number == head.position % teams) {
      store_16_bytes(lane.key(head.position), key.bytes);
      store_16_bytes(lane.value(head.position), value.bytes);
    }
  }

  // The teams of a warp shuffle together, so they all go on while the first of them has a key.
  const int number_in_warp = threadIdx.x % kWarpSize / kLanes;
  for (int key = number; key - number_in_warp <= head.position; key += teams * kKeysInFlight)
    team.attend(op, head.position, lane, query, key, teams);

  FL_SHARED(Partial<kHead>[kWarps], of_warp);
  team.combine_warp_into(of_warp[threadIdx.x / kWarpSize]);
  __syncthreads();
  return threadIdx.x < kHead ? combine<kWarps>(of_warp, kWarps, threadIdx.x) : Column{};
}

}  // namespace floorline::cuda::key_sweep
