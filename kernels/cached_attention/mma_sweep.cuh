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
  static constexpr int kTilesInFlight = 128 / kHead;  // 64 KiB for the block.

  __device__ __forceinline__ explicit MmaSweep(const CachedAttention&) {}

  __device__ __forceinline__ int tile_keys() const { return 16; }

  // Asks for the tiles that start at every `step`-th key from `first_key` on.
  __device__ __forceinline__ void fetch(const CachedAttention& op, const Work& work, int first_key, int step) {
    int rows[kTilesInFlight * 6];
#pragma unroll
    for (int i = 0; i < kTilesInFlight * 6; ++i)
      rows[i] = first_key + i / 6 * step + (i % 6 < 4 ? scored_key(i % 6) : held_key(i % 6 - 4));
    work.find_rows(op, rows);
    for_each_key([&](Pack<T>& pack, int tile, int i, int column) {
      pack = fetch_pack<T>(op, rows[6 * tile + 4 + i], false, column);
    });
    for_each_value([&](Pack<T>& pack, int tile, int i, int column) {
      pack = fetch_pack<T>(op, rows[6 * tile + i], true, column);
    });
  }

  __device__ __forceinline__ void start(const NewToken<T, kHead>& token) {
#pragma unroll
    for (int i = 0; i < kHead / 16; ++i) {
      const Pack<float> four = load_pack(&token.queries[g()][i / 2 * 32 + 8 * t() + i % 2 * 4]);
      const Terms first = split(four[0], four[1]), second = split(four[2], four[3]);
      queries_[i][0] = first.large;
      queries_[i][1] = first.small;
      queries_[i][2] = second.large;
      queries_[i][3] = second.small;
    }
  }

  // Takes in those tiles.
  __device__ __forceinline__ void attend(const CachedAttention& op, const Work& work, const NewToken<T, kHead>& token,
                                         int first_key, int step) {
    for_each_key([&](Pack<T>& pack, int tile, int i, int column) {
      if (work.is_new(first_key + tile * step + held_key(i))) pack = load_pack(token.key + column);
    });
    for_each_value([&](Pack<T>& pack, int tile, int i, int column) {
      if (work.is_new(first_key + tile * step + scored_key(i))) pack = load_pack(token.value + column);
    });

    float products[kTilesInFlight][2][4] = {};  // Rows 8 to 15 have the queries' small terms.
#pragma unroll
    for (int run = 0; run < kHead / 16; ++run) {
#pragma unroll
      for (int n = 0; n < kTilesInFlight * 2; ++n) {
        const Pack<T>& key = keys_[n / 2][n % 2][run / 2];
        mma_16x8x16<T>(products[n / 2][n % 2], queries_[run], word(key, run % 2 * 2), word(key, run % 2 * 2 + 1));
      }
    }
    float scores[kTilesInFlight][4], largest = kHidden;
#pragma unroll
    for (int n = 0; n < kTilesInFlight * 4; ++n) {
      const int tile = n / 4, i = n % 4;
      const float score = (products[tile][i / 2][i % 2] + products[tile][i / 2][2 + i % 2]) * op.scale;
      scores[tile][i] = first_key + tile * step + scored_key(i) <= work.head.position ? score : kHidden;
      largest = fmaxf(largest, scores[tile][i]);
    }

    const float rescale = softmax_.raise_to(max_over<4>(largest));
    const float of_member[] = {__shfl_sync(kAllLanes, rescale, 8 * t()), __shfl_sync(kAllLanes, rescale, 8 * t() + 4)};
#pragma unroll
    for (int n = 0; n < kHead / 4; ++n) output_[n / 4][n % 4] *= of_member[n % 2];
#pragma unroll
    for (int tile = 0; tile < kTilesInFlight; ++tile) add_values(tile, scores[tile]);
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
  static __device__ __forceinline__ int held_key(int i) { return g() + 8 * i; }
  static __device__ __forceinline__ int scored_key(int i) { return 2 * t() + i % 2 + i / 2 * 8; }

  // Both call visit(pack, tile, which of the lane's keys, column).
  template <typename Visit>
  __device__ __forceinline__ void for_each_key(Visit visit) {
#pragma unroll
    for (int n = 0; n < kTilesInFlight * 2; ++n) {
#pragma unroll
      for (int run = 0; run < kHead / 32; ++run) visit(keys_[n / 2][n % 2][run], n / 2, n % 2, 32 * run + 8 * t());
    }
  }

  template <typename Visit>
  __device__ __forceinline__ void for_each_value(Visit visit) {
#pragma unroll
    for (int n = 0; n < kTilesInFlight * 4; ++n) {
#pragma unroll
      for (int run = 0; run < kHead / 64; ++run) visit(values_[n / 4][n % 4][run], n / 4, n % 4, 64 * run + 8 * g());
    }
  }

  // outputᵀ += valuesᵀ · weightsᵀ, which needs half the accumulators of the product the other way round.
  __device__ __forceinline__ void add_values(int tile, const float (&scores)[4]) {
    float weights[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) weights[i] = softmax_.add(scores[i]);
    const Terms first = split(weights[0], weights[1]), second = split(weights[2], weights[3]);
#pragma unroll
    for (int n = 0; n < kHead / 16; ++n) {
      uint32_t a[4];
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        const uint32_t of_even = word(values_[tile][i][n / 4], n % 4),
                       of_odd = word(values_[tile][i + 1][n / 4], n % 4);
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

  Pack<T> keys_[kTilesInFlight][2][kHead / 32], values_[kTilesInFlight][4][kHead / 64];
  uint32_t queries_[kHead / 16][4];
  RunningSoftmax softmax_;  // Of member g, with a total over this lane's keys.
  float output_[kHead / 16][4] = {};
};

}  // namespace floorline::cuda::group_sweep
