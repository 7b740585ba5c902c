#pragma once

// The online softmax of a warp's 16 queries, on scores and outputs that stay in the tensor cores' accumulators.

#include "kernels/attention/block_work.cuh"
#include "kernels/attention/tensor_tiles.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {

// Which of kKeys keys are visible. A lane asks for every 32nd, early, and the warp puts the answers together later.
template <int kKeys>
struct Visibility {
  int32_t of_lane[kKeys / kWarpSize];

  __device__ __forceinline__ Visibility(const Attention& op, const BlockWork& work, int first_key) {
#pragma unroll
    for (int word = 0; word < kKeys / kWarpSize; ++word) {
      const int key = first_key + word * kWarpSize + lane();
      of_lane[word] = key >= work.end_of_keys ? 0 : op.is_dense ? 1 : op.visible.index(key);
    }
  }

  // `reach` is how many of the keys this lane's upper query may see, as far as causality goes.
  __device__ __forceinline__ void hide(Accumulators<kKeys>& scores, int reach) const {
    bool sees_all = reach >= kKeys;
#pragma unroll
    for (const int32_t visible : of_lane) sees_all &= visible != 0;
    if (__ballot_sync(kAllLanes, sees_all) == kAllLanes) return;

    uint32_t words[kKeys / kWarpSize];
#pragma unroll
    for (int word = 0; word < kKeys / kWarpSize; ++word) words[word] = __ballot_sync(kAllLanes, of_lane[word]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      uint32_t seen[kKeys / kWarpSize];
#pragma unroll
      for (int word = 0; word < kKeys / kWarpSize; ++word) {
        const int in_reach = max(0, reach + 8 * half - word * kWarpSize);
        seen[word] =
            (in_reach < kWarpSize ? words[word] & ~(kAllLanes << in_reach) : words[word]) >> first_column_of_lane();
      }
      scores.for_each(half, [&](float& value, int key) {
        value = (seen[key / kWarpSize] >> key % kWarpSize & 1) ? value : kHidden;
      });
    }
  }
};

// Hides the first `passed` keys from this lane's upper query, and 8 more from its lower one.
template <int kKeys>
__device__ __forceinline__ void hide_before_window(Accumulators<kKeys>& scores, int passed) {
  if (passed + 8 <= 0) return;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int first = passed + 8 * half - first_column_of_lane();
    scores.for_each(half, [&](float& value, int key) { value = key >= first ? value : kHidden; });
  }
}

// Without kTakesWindow, the op must have none.
template <int kHead, bool kTakesWindow>
struct WarpAttention {
  RunningSoftmax softmax[2];  // Of this lane's upper and lower query.
  Accumulators<kHead> output;

  __device__ __forceinline__ explicit WarpAttention(float scale)
      : softmax{RunningSoftmax::scaled_by(scale), RunningSoftmax::scaled_by(scale)} {}

  // Where a block's tiles start: before that no key is in a window. It is a whole number of warps' queries into the
  // sequence, so that no tile starts among a warp's own.
  static __device__ __forceinline__ int first_tile(const Attention& op, const BlockWork& work) {
    if constexpr (!kTakesWindow) return work.begin;
    return work.begin + op.window_start(work.first_query - work.begin) / kWarpQueries * kWarpQueries;
  }

  // Turns the scores of the keys from `first_key` on into weights, and scales down the output so far where a query has
  // met a new largest score.
  template <int kKeys>
  __device__ __forceinline__ void weigh(Accumulators<kKeys>& scores, const Visibility<kKeys>& visibility,
                                        const Attention& op, const BlockWork& work, int first_query, int first_key) {
    const int query = first_query + lane() / kLanesPerQuery;
    visibility.hide(scores, op.causal ? query + 1 - first_key : kKeys);
    if (kTakesWindow && op.window > 0) hide_before_window(scores, query + 1 - first_key - op.window);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float largest[2] = {kHidden, kHidden};  // Two chains are half as long.
      scores.for_each(half, [&](float& value, int key) { largest[key % 2] = fmaxf(largest[key % 2], value); });
      const float rescale = softmax[half].raise_to(max_over<kLanesPerQuery>(fmaxf(largest[0], largest[1])));
      scores.for_each(half, [&](float& value, int) { value = softmax[half].add(value); });
      output.for_each(half, [&](float& value, int) { value *= rescale; });
    }
    if (!op.noise) return;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Noise::Row noise = op.noise_of(query + 8 * half, work.head);
      const int key = first_key + first_column_of_lane() - work.begin;
      scores.for_each(half, [&](float& value, int column) { value *= noise.factor(key + column); });
    }
  }

  // Divides by the softmax's total, and rounds into the packs that at(row, pack) points to.
  template <typename At>
  __device__ __forceinline__ void finish(At at) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float scale = inverse_or_zero(sum_over<kLanesPerQuery>(softmax[half].total));
#pragma unroll
      for (int pack = 0; pack < kHead / kPack; ++pack) {
        const float* pair = &output.at[pack][2 * half];
        store_pair(at(8 * half + lane() / kLanesPerQuery, pack) + first_column_of_lane(), pair[0] * scale,
                   pair[1] * scale);
      }
    }
  }
};

}  // namespace floorline::cuda
