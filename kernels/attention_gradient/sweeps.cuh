#pragma once

// Attention's gradient in three sweeps, with no atomics. In each a block owns a run of tokens in one head, and passes
// over the tokens that they meet, working out q · k and dy · v for every pair:
//   statistics  owns queries, and leaves their softmax and Σ p dp in the workspace
//   queries     owns queries, and sums dq = ds · k
//   keys        owns keys, and sums dk = dsᵀ · q and dv = (p m)ᵀ · dy

#include "kernels/attention/block_work.cuh"
#include "kernels/attention_gradient/cuda_variants.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {

enum class Sweep { kStatistics, kQueries, kKeys };

inline dim3 sweep_grid(const AttentionGradient& op, Sweep sweep, int tokens_per_block) {
  const Attention& forward = op.forward;
  const int longest = sweep == Sweep::kKeys ? forward.most_keys() : forward.longest;
  return dim3(ceil_div(longest, tokens_per_block) * forward.heads * forward.sequences());
}

// Launches each in turn: for_each_sweep(op, tokens_per_block, [&]<Sweep kSweep>(dim3 grid) { ... });
template <typename Launch>
void for_each_sweep(const AttentionGradient& op, int tokens_per_block, const Launch& launch_one) {
  launch_one.template operator()<Sweep::kStatistics>(sweep_grid(op, Sweep::kStatistics, tokens_per_block));
  launch_one.template operator()<Sweep::kQueries>(sweep_grid(op, Sweep::kQueries, tokens_per_block));
  launch_one.template operator()<Sweep::kKeys>(sweep_grid(op, Sweep::kKeys, tokens_per_block));
}

// A query's statistics over the keys that one thread has met so far.
struct RunningStatistics {
  RunningSoftmax softmax;
  float slopes = 0;

  template <int kThreads>
  __device__ __forceinline__ QueryStatistics combined_over() {
    const float sum = sum_over<kThreads>(slopes * softmax.combine_over<kThreads>());
    const float inverse_total = inverse_or_zero(softmax.total);
    return {softmax.largest, inverse_total, sum * inverse_total};
  }
};

template <Sweep kSweep>
struct SweepWork {
  static constexpr bool kOwnsKeys = kSweep == Sweep::kKeys;

  const AttentionGradient& op;
  QueryStatistics* statistics;
  int first;  // Of the block's own tokens. At or past `end` if the sequence is too short to need the block.
  int end;
  int first_other;
  int end_of_others;
  int first_key;  // The sequence's.
  int head;
  int column;
  int head_size;

  __device__ __forceinline__ SweepWork(const AttentionGradient& gradient, QueryStatistics* all, int tokens_per_block)
      : op(gradient), statistics(all), head_size(op.forward.head_size()) {
    const Attention& forward = op.forward;
    const unsigned blocks_per_head = ceil_div(kOwnsKeys ? forward.most_keys() : forward.longest, tokens_per_block);
    const int sequence = blockIdx.x / blocks_per_head / forward.heads;
    const int first_query = forward.starts.index(sequence), end_of_queries = forward.starts.index(sequence + 1);
    const int end_of_keys = forward.first_key(sequence + 1);
    first_key = forward.first_key(sequence);
    head = blockIdx.x / blocks_per_head % forward.heads;
    column = head * head_size;
    first = (kOwnsKeys ? first_key : first_query) + blockIdx.x % blocks_per_head * tokens_per_block;
    end = kOwnsKeys ? end_of_keys : end_of_queries;
    first_other = !kOwnsKeys ? first_key : forward.causal ? first : first_query;
    end_of_others = kOwnsKeys ? end_of_queries : forward.causal ? min(end, first + tokens_per_block) : end_of_keys;
  }

  // The factors of the scores, and of the slopes dy · v.
  __device__ const Operand& own_scored() const { return kOwnsKeys ? op.forward.k : op.forward.q; }
  __device__ const Operand& other_scored() const { return kOwnsKeys ? op.forward.q : op.forward.k; }
  __device__ const Operand& own_sloped() const { return kOwnsKeys ? op.forward.v : op.dy; }
  __device__ const Operand& other_sloped() const { return kOwnsKeys ? op.dy : op.forward.v; }
  __device__ const Operand& own_gradient() const { return kOwnsKeys ? op.dk : op.dq; }

  __device__ QueryStatistics& statistics_of(int query) const {
    return statistics[int64_t{query} * op.forward.heads + head];
  }

  // Takes a pair's q · k and dy · v. The first sweep counts them in `running`, and the others turn them into p m and
  // ds.
  __device__ __forceinline__ void meet(int own, int other, float& score, float& slope,
                                       RunningStatistics& running) const {
    const Attention& forward = op.forward;
    const int query = kOwnsKeys ? other : own, key = kOwnsKeys ? own : other;
    if (own >= end || other >= end_of_others || (forward.causal && key > query) || !forward.visible.index(key)) {
      score = slope = 0;
      return;
    }
    const float scaled = score * forward.scale;
    const float factor = forward.noise ? forward.noise_of(query, head).factor(key - first_key) : 1;
    if constexpr (kSweep == Sweep::kStatistics) {
      running.slopes *= running.softmax.raise_to(scaled);
      running.slopes += running.softmax.add(scaled) * factor * slope;
    } else {
      const QueryStatistics known = statistics_of(query);
      const float weight = RunningSoftmax{known.largest_score}.weight(scaled) * known.inverse_total;
      score = weight * factor;
      slope = forward.scale * weight * (factor * slope - known.mean_slope);
    }
  }

  // Every one of the kThreads that have met the query's keys must call, and gets them too.
  template <int kThreads>
  __device__ __forceinline__ QueryStatistics store_statistics(int query, RunningStatistics running) const {
    const QueryStatistics combined = running.combined_over<kThreads>();
    if (query < end && threadIdx.x % kThreads == 0) statistics_of(query) = combined;
    return combined;
  }

  // `by_slopes` is dq or dk, and `by_weights` is dv.
  template <typename T>
  __device__ __forceinline__ void store(int own, int index, float by_slopes, float by_weights) const {
    if (own >= end || index >= head_size) return;
    store_element<T>(own_gradient(), own, column + index, by_slopes);
    if constexpr (kOwnsKeys) store_element<T>(op.dv, own, column + index, by_weights);
  }
};

}  // namespace floorline::cuda
