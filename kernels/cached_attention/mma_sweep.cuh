#pragma once

// A warp's sweep over its share of the keys, on tensor cores, which take up to 8 members for the price of one. Keys and
// values go from global memory straight into mma's registers, 16 bytes a lane: a sum does not mind the order of its
// terms, so any 8 neighbouring columns will do for the ones that mma expects.
// Queries and weights are each split into two 16-bit terms, which together keep at least 16 bits of them.
//
// With g = lane / 4 and t = lane % 4, of each tile of 16 keys a lane has:
//   keys     g and g + 8, columns 8t to 8t + 7 of every 32, as for member g's query
//   scores   of member g, for keys 2t, 2t + 1, 2t + 8 and 2t + 9
//   values   those four, columns 8g to 8g + 7 of every 64
//   output   those columns, for members 2t and 2t + 1

#include "kernels/cached_attention/new_token.cuh"

namespace floorline::cuda::group_sweep {

template <typename T, int kHeadBound>
class MmaSweep {
 public:
  static constexpr int kHead = kHeadBound;
  static constexpr int kTilesInFlight = 128 / kHead;         // 64 KiB for the block.
  static constexpr int kBlocksAtOnce = kHead == 64 ? 2 : 1;  // Two leave half the registers to a dependent launch.

  __device__ __forceinline__ MmaSweep(const CachedAttention& op, const Work& work)
      : cached_keys_(op, work.head.first_key, 8 * t()), cached_values_(op, work.head.first_value, 8 * g()) {}

  __device__ __forceinline__ int tile_keys() const { return 16; }

  // Asks for the tiles that start at every `step`-th key from `first_key` on.
  __device__ __forceinline__ void fetch(const CachedAttention& op, const Work& work, int first_key, int step) {
    int positions[kKeys + kValues], rows[kKeys + kValues];
#pragma unroll
    for (int n = 0; n < kKeys + kValues; ++n)
      positions[n] = first_key + (n < kKeys ? place_of_key(n, step) : place_of_value(n - kKeys, step));
    work.find_rows(op, positions, rows);
    cached_keys_.template fetch<32>(keys_, work, positions, rows);
    cached_values_.template fetch<64>(values_, work, positions + kKeys, rows + kKeys);
  }

  __device__ __forceinline__ void start(const NewToken<T, kHead>& token) {
#pragma unroll
    for (int i = 0; i < kHead / 16; ++i) {
      const Pack<float> four = load_pack(&token.queries[g()][i / 2 * 32 + 8 * t() + i % 2 * 4]);
      // Halved, since a rotation can take a value past the range of fp16.
      const Terms first = split(four[0] / 2, four[1] / 2), second = split(four[2] / 2, four[3] / 2);
      queries_[i][0] = first.large;
      queries_[i][1] = first.small;
      queries_[i][2] = second.large;
      queries_[i][3] = second.small;
    }
  }

  // Takes in those tiles.
  __device__ __forceinline__ void attend(const CachedAttention& op, const Work& work, const NewToken<T, kHead>& token,
                                         int first_key, int step) {
#pragma unroll
    for (int n = 0; n < kKeys; ++n)
      if (work.is_new(first_key + place_of_key(n, step))) load_runs<32>(keys_[n], token.key + 8 * t());
#pragma unroll
    for (int n = 0; n < kValues; ++n)
      if (work.is_new(first_key + place_of_value(n, step))) load_runs<64>(values_[n], token.value + 8 * g());

    float products[kKeys][4] = {};  // The last two are those of the query's small terms.
#pragma unroll
    for (int run = 0; run < kHead / 16; ++run) {
#pragma unroll
      for (int n = 0; n < kKeys; ++n) {
        const Pack<T>& key = keys_[n][run / 2];
        mma_16x8x16<T>(products[n], queries_[run], word(key, run % 2 * 2), word(key, run % 2 * 2 + 1));
      }
    }
    float scores[kValues], largest = kHidden;
#pragma unroll
    for (int n = 0; n < kValues; ++n) {
      const float score = (products[n / 2][n % 2] + products[n / 2][2 + n % 2]) * (2 * op.scale);
      scores[n] = first_key + place_of_value(n, step) <= work.head.position ? score : kHidden;
      largest = fmaxf(largest, scores[n]);
    }

    const float rescale = softmax_.raise_to(max_over<4>(largest));
    const float of_member[] = {__shfl_sync(kAllLanes, rescale, 8 * t()), __shfl_sync(kAllLanes, rescale, 8 * t() + 4)};
#pragma unroll
    for (int n = 0; n < kHead / 4; ++n) output_[n / 4][n % 4] *= of_member[n % 2];
#pragma unroll
    for (int n = 0; n < kValues; n += 4) add_values(values_ + n, scores + n);
  }

  // Into this warp's place in partials[member][warp].
  __device__ __forceinline__ void finish(Partial<kHead>* of_first_member, int members) const {
    const float total = sum_over<4>(softmax_.total);
    if (g() < members && t() == 0) {
      of_first_member[g() * kWarps].largest = softmax_.largest;
      of_first_member[g() * kWarps].total = total;
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
#pragma unroll
      for (int n = 0; 2 * t() + i < members && n < kHead / 16; n += 2) {
        const float four[] = {output_[n][i], output_[n][2 + i], output_[n + 1][i], output_[n + 1][2 + i]};
        store_pack(of_first_member[(2 * t() + i) * kWarps].output + n / 4 * 64 + 8 * g() + n % 4 * 2, four);
      }
    }
  }

 private:
  static constexpr int kKeys = 2 * kTilesInFlight, kValues = 4 * kTilesInFlight;  // Of a lane.

  // Two values, each as the sum of two terms.
  struct Terms {
    uint32_t large, small;
  };

  static __device__ __forceinline__ Terms split(float first, float second) {
    const Pack<T> large{{narrow_pair<T>(first, second), 0, 0, 0}};
    return {large.bytes.x, narrow_pair<T>(first - large[0], second - large[1])};
  }

  static __device__ __forceinline__ int g() { return threadIdx.x % kWarpSize / 4; }
  static __device__ __forceinline__ int t() { return threadIdx.x % 4; }

  // How far the lane's key or value number n lies past the start of the first tile.
  static __device__ __forceinline__ int place_of_key(int n, int step) { return n / 2 * step + g() + n % 2 * 8; }
  static __device__ __forceinline__ int place_of_value(int n, int step) {
    return n / 4 * step + 2 * t() + n % 2 + n / 2 % 2 * 8;
  }

  template <int kApart>
  static __device__ __forceinline__ void load_runs(Pack<T> (&packs)[kHead / kApart], const T* from) {
#pragma unroll
    for (int run = 0; run < kHead / kApart; ++run) packs[run] = load_pack(from + run * kApart);
  }

  // outputᵀ += valuesᵀ · weightsᵀ for a tile, which needs half the accumulators of the product the other way round.
  __device__ __forceinline__ void add_values(const Pack<T> (*values)[kHead / 64], const float* scores) {
    float weights[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) weights[i] = softmax_.add(scores[i]);
    const Terms first = split(weights[0], weights[1]), second = split(weights[2], weights[3]);
#pragma unroll
    for (int n = 0; n < kHead / 16; ++n) {
      uint32_t a[4];
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        const uint32_t of_even = word(values[i][n / 4], n % 4), of_odd = word(values[i + 1][n / 4], n % 4);
        a[i] = (of_even & 0xFFFF) | of_odd << 16;
        a[i + 1] = of_even >> 16 | (of_odd & 0xFFFF0000);
      }
      mma_16x8x16<T>(output_[n], a, first.small, second.small);
      mma_16x8x16<T>(output_[n], a, first.large, second.large);
    }
  }

  static __device__ __forceinline__ uint32_t word(const Pack<T>& pack, int i) {
    const uint32_t words[] = {pack.bytes.x, pack.bytes.y, pack.bytes.z, pack.bytes.w};
    return words[i];
  }

  CacheColumns<T> cached_keys_, cached_values_;
  Pack<T> keys_[kKeys][kHead / 32], values_[kValues][kHead / 64];
  uint32_t queries_[kHead / 16][4];
  RunningSoftmax softmax_;  // Of member g, with a total over this lane's keys.
  float output_[kHead / 16][4] = {};
};

}  // namespace floorline::cuda::group_sweep
