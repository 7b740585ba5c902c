#pragma once

// A warp's sweep over its share of the keys, without tensor cores. As in key_sweep.cuh, a team of a few lanes has a
// key, 16 bytes a lane, and runs its own softmax. Here it has one for each member, and keeps the key for them all.

#include "kernels/cached_attention/new_token.cuh"

namespace floorline::cuda::group_sweep {

template <typename T>
class LaneSweep {
 public:
  static constexpr int kHead = key_sweep::kLargestHead;
  static constexpr int kTilesInFlight = 4;
  static constexpr int kBlocksAtOnce = 1;

  __device__ __forceinline__ LaneSweep(const CachedAttention& op, const Work& work)
      : lanes_(lanes_for(op.head_size())),
        team_(threadIdx.x % kWarpSize / lanes_),
        column_(threadIdx.x % lanes_ * kCount),
        cached_keys_(op, work.head.first_key, column_),
        cached_values_(op, work.head.first_value, column_) {}

  __device__ __forceinline__ int tile_keys() const { return kWarpSize / lanes_; }

  // Asks for the tiles that start at every `step`-th key from `first_key` on.
  __device__ __forceinline__ void fetch(const CachedAttention& op, const Work& work, int first_key, int step) {
    int positions[kTilesInFlight], rows[kTilesInFlight];
#pragma unroll
    for (int n = 0; n < kTilesInFlight; ++n) positions[n] = first_key + n * step + team_;
    work.find_rows(op, positions, rows);
    cached_keys_.template fetch<kHead>(keys_, work, positions, rows);
    cached_values_.template fetch<kHead>(values_, work, positions, rows);
  }

  __device__ __forceinline__ void start(const NewToken<T, kHead>&) {}

  // Takes in those tiles.
  __device__ __forceinline__ void attend(const CachedAttention& op, const Work& work, const NewToken<T, kHead>& token,
                                         int first_key, int step) {
#pragma unroll
    for (int n = 0; n < kTilesInFlight; ++n) {
      if (!work.is_new(first_key + n * step + team_)) continue;
      keys_[n][0] = load_pack(token.key + column_);
      values_[n][0] = load_pack(token.value + column_);
    }
#pragma unroll
    for (int member = 0; member < kMostMembers; ++member)
      if (member < work.members)
        attend_for(member, token.queries[member], op.scale, work.head.position - first_key - team_, step);
  }

  // Into this warp's place in partials[member][warp].
  __device__ __forceinline__ void finish(Partial<kHead>* of_first_member, int members) {
#pragma unroll
    for (int member = 0; member < kMostMembers; ++member) {
      if (member >= members) continue;
      combine_teams(softmax_[member], output_[member]);
      Partial<kHead>& partial = of_first_member[member * kWarps];
#pragma unroll
      for (int i = 0; team_ == 0 && i < kCount; i += kFloats)
        store_pack(partial.output + column_ + i, output_[member] + i);
      if (threadIdx.x % kWarpSize > 0) continue;
      partial.largest = softmax_[member].largest;
      partial.total = softmax_[member].total;
    }
  }

 private:
  static constexpr int kCount = kPackSize<T>, kFloats = kPackSize<float>;

  static __device__ __forceinline__ int lanes_for(int head_size) {
    int lanes = 1;
    while (lanes * kCount < head_size) lanes *= 2;
    return lanes;
  }

  // Keys more than `reach` past the team's first are hidden.
  __device__ __forceinline__ void attend_for(int member, const float* query, float scale, int reach, int step) {
    float scores[kTilesInFlight] = {};
#pragma unroll
    for (int first = 0; first < kCount; first += kFloats) {
      const Pack<float> four = load_pack(query + column_ + first);
#pragma unroll
      for (int n = 0; n < kTilesInFlight; ++n)
        for (int i = 0; i < kFloats; ++i) scores[n] += four[i] * keys_[n][0][first + i];
    }
#pragma unroll 1
    for (int distance = 1; distance < lanes_; distance *= 2)
      for (float& score : scores) score += __shfl_xor_sync(kAllLanes, score, distance);

    float largest = kHidden;
#pragma unroll
    for (int n = 0; n < kTilesInFlight; ++n) {
      scores[n] = n * step <= reach ? scores[n] * scale : kHidden;
      largest = fmaxf(largest, scores[n]);
    }
    const float rescale = softmax_[member].raise_to(largest);
    for (float& sum : output_[member]) sum *= rescale;
#pragma unroll
    for (int n = 0; n < kTilesInFlight; ++n) {
      const float weight = softmax_[member].add(scores[n]);
      for (int i = 0; i < kCount; ++i) output_[member][i] += weight * values_[n][0][i];
    }
  }

  __device__ __forceinline__ void combine_teams(RunningSoftmax& softmax, float (&output)[kCount]) const {
#pragma unroll 1
    for (int distance = lanes_; distance < kWarpSize; distance *= 2) {
      const float rescale = softmax.raise_to(__shfl_xor_sync(kAllLanes, softmax.largest, distance));
      softmax.total += __shfl_xor_sync(kAllLanes, softmax.total, distance);
      for (float& sum : output) sum = sum * rescale + __shfl_xor_sync(kAllLanes, sum * rescale, distance);
    }
  }

  int lanes_;  // Of a team.
  int team_;
  int column_;
  CacheColumns<T> cached_keys_, cached_values_;
  Pack<T> keys_[kTilesInFlight][1], values_[kTilesInFlight][1];
  RunningSoftmax softmax_[kMostMembers];
  float output_[kMostMembers][kCount] = {};
};

}  // namespace floorline::cuda::group_sweep
