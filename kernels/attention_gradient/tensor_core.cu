// dq, dk and dv, on tensor cores
// Mapping:  a warp owns 16 tokens, and its block meets 64 others at a time, while the next 64 are on their way to
//           shared memory. As in the forward kernel, what comes out of the first two products stays in registers for
//           the rest. One kernel makes both of the queries' sweeps, and a second the keys'.
// Layout:   fp16 or bf16, with every head on 16 bytes. A head is filled out with zeros to 64 columns.
// Numerics: scores, softmax and sums are fp32. p m and ds are rounded to 16 bits for their products.

#include <climits>

#include "kernels/attention/tile_softmax.cuh"
#include "kernels/attention_gradient/sweeps.cuh"

namespace floorline::cuda {
namespace {

constexpr int kSweptHead = kLargestTiledGradientHead;
constexpr int kSweepThreads = 4 * kWarpSize;
constexpr int kTileTokens = kSweepThreads / kWarpSize * kWarpQueries;

template <typename T>
struct Factors {
  Row<T, kSweptHead> scored[kTileTokens], sloped[kTileTokens];
  QueryStatistics statistics[kTileTokens];  // Only of the queries that keys meet.
};

template <typename T>
struct SweepStages {
  Factors<T> own, others[2];
};

// A warp's q · k and dy · v with one tile of other tokens.
struct Pairs {
  Accumulators<kTileTokens> scores, slopes;
};

// A block's way over its tiles in shared memory.
template <typename T, Sweep kSweep>
struct TileSweep {
  const SweepWork<kSweep>& work;
  SweepStages<T>& tiles = *dynamic_shared<SweepStages<T>>();
  int warp_row = threadIdx.x / kWarpSize * kWarpQueries;

  // This lane's upper (0) or lower (1) token.
  __device__ int own(int half) const { return work.first + warp_row + lane() / kLanesPerQuery + 8 * half; }

  __device__ __forceinline__ void start_copy(Row<T, kSweptHead>* tile, const Operand& matrix, int first,
                                             int end) const {
    const auto copy = [](T* to, const T* from, bool inside) { copy_async_16(to, from, inside); };  // Or zeros.
    for_each_pack<kTileTokens, kSweepThreads, kSweptHead>(tile, matrix, first, end, work, copy);
  }

  __device__ __forceinline__ void start_own() const {
    start_copy(tiles.own.scored, work.own_scored(), work.first, work.end);
    start_copy(tiles.own.sloped, work.own_sloped(), work.first, work.end);
  }

  __device__ __forceinline__ void start_others(Factors<T>& stage, int first) const {
    start_copy(stage.scored, work.other_scored(), first, work.end_of_others);
    start_copy(stage.sloped, work.other_sloped(), first, work.end_of_others);
    if (const int row = threadIdx.x; kSweep == Sweep::kKeys && row < kTileTokens)
      copy_async_16(&stage.statistics[row], &work.statistics_of(first + row), first + row < work.end_of_others);
  }

  // Calls visit(others, first of them) for each tile. A second sweep over two tiles finds them still in place.
  template <typename Visit>
  __device__ __forceinline__ void for_each_tile(bool is_second, Visit visit) const {
    const bool copies = !is_second || work.end_of_others - work.first_other > 2 * kTileTokens;
    int first = work.first_other, stage = 0;
    if (copies) start_others(tiles.others[0], first);
    commit_copies();
    do {
      const int next = first + kTileTokens;
      if (copies && next < work.end_of_others) start_others(tiles.others[stage ^ 1], next);
      commit_copies();  // Even of nothing, so that the stage in use is always the last group but one.
      wait_for_copies<1>();
      __syncthreads();
      if (work.first + warp_row < work.end) visit(tiles.others[stage], first);
      __syncthreads();  // The next round copies over this stage.
      first = next;
      stage ^= 1;
    } while (first < work.end_of_others);
  }

  __device__ __forceinline__ Pairs pairs_with(const Factors<T>& others) const {
    return {score<T, kSweptHead, kTileTokens>(tiles.own.scored + warp_row, others.scored),
            score<T, kSweptHead, kTileTokens>(tiles.own.sloped + warp_row, others.sloped)};
  }

  // Sums leave by way of the warp's rows of one of its own tiles, so that a lane stores 16 bytes at once, not 4.
  __device__ __forceinline__ void store(const Accumulators<kSweptHead>& sums, Row<T, kSweptHead>* tile,
                                        const Operand& matrix) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      T* const row = tile[own(half) - work.first] + first_column_of_lane();
#pragma unroll
      for (int pack = 0; pack < kSweptHead / kPack; ++pack)
        store_pair(row + pack * kPack, sums.at[pack][2 * half], sums.at[pack][2 * half + 1]);
    }
    __syncwarp();
    const auto move = [](const T* from, T* to, bool inside) {
      if (inside) store_16_bytes(to, load_16_bytes(from));
    };
    for_each_pack<kWarpQueries, kWarpSize, kSweptHead>(tile + warp_row, matrix, work.first + warp_row, work.end, work,
                                                       move);
  }
};

// This variant's statistics are of scores that are still to be scaled.
__device__ __forceinline__ float weight_of(float score, const QueryStatistics& query, float scale) {
  RunningSoftmax softmax = RunningSoftmax::scaled_by(scale);
  softmax.largest = query.largest_score;
  return softmax.weight(score) * query.inverse_total;
}

template <typename T>
__global__ void __launch_bounds__(kSweepThreads)
    attention_gradient_of_queries(AttentionGradient op, QueryStatistics* statistics, Overlap overlap) {
  const Attention& forward = op.forward;
  const SweepWork<Sweep::kQueries> work(op, statistics, kTileTokens);
  const BlockWork block = work_of_block(forward, kTileTokens);
  wait_for_earlier_kernel(overlap);
  if (work.first >= work.end) return;
  const TileSweep<T, Sweep::kQueries> sweep{work};
  sweep.start_own();

  // The scores, hidden where they must be, and dp.
  const auto meet = [&](const Factors<T>& keys, int first) {
    const Visibility<kTileTokens> visibility(forward, block, first);
    Pairs pairs = sweep.pairs_with(keys);
    visibility.hide(pairs.scores, forward.causal ? sweep.own(0) + 1 - first : kTileTokens);
    if (!forward.noise) return pairs;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Noise::Row noise = forward.noise_of(sweep.own(half), work.head);
      const int key = first + first_column_of_lane() - work.first_key;
      pairs.slopes.for_each(half, [&](float& slope, int column) { slope *= noise.factor(key + column); });
    }
    return pairs;
  };

  RunningStatistics running[2] = {{RunningSoftmax::scaled_by(forward.scale)},
                                  {RunningSoftmax::scaled_by(forward.scale)}};
  sweep.for_each_tile(false, [&](const Factors<T>& keys, int first) {
    Pairs pairs = meet(keys, first);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      RunningStatistics& query = running[half];
      float largest = kHidden;
      pairs.scores.for_each(half, [&](float value, int) { largest = fmaxf(largest, value); });
      query.slopes *= query.softmax.raise_to(largest);
      pairs.scores.for_each(
          half, [&](float value, int key) { query.slopes += query.softmax.add(value) * pairs.slopes.of(half, key); });
    }
  });
  const QueryStatistics known[2] = {work.template store_statistics<kLanesPerQuery>(sweep.own(0), running[0]),
                                    work.template store_statistics<kLanesPerQuery>(sweep.own(1), running[1])};

  Accumulators<kSweptHead> dq;
  sweep.for_each_tile(true, [&](const Factors<T>& keys, int first) {
    Pairs pairs = meet(keys, first);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      pairs.slopes.for_each(half, [&](float& slope, int key) {
        const float weight = weight_of(pairs.scores.of(half, key), known[half], forward.scale);
        slope = forward.scale * weight * (slope - known[half].mean_slope);
      });
    }
    add_values<T>(dq, pairs.slopes, keys.scored);
  });
  sweep.store(dq, sweep.tiles.own.scored, op.dq);
}

template <typename T>
__global__ void __launch_bounds__(kSweepThreads)
    attention_gradient_of_keys(AttentionGradient op, QueryStatistics* statistics, Overlap overlap) {
  const Attention& forward = op.forward;
  const SweepWork<Sweep::kKeys> work(op, statistics, kTileTokens);
  wait_for_earlier_kernel(overlap);
  if (work.first >= work.end) return;
  const TileSweep<T, Sweep::kKeys> sweep{work};
  sweep.start_own();

  // Nothing past an end needs hiding: such keys are never stored, and such queries' statistics are zeros.
  const auto first_to_see = [&](int key) {
    return !forward.visible.index(min(key, work.end - 1)) ? INT_MAX : forward.causal ? key : 0;
  };
  const int seen_from[2] = {first_to_see(sweep.own(0)), first_to_see(sweep.own(1))};

  Accumulators<kSweptHead> dk, dv;
  sweep.for_each_tile(false, [&](const Factors<T>& queries, int first) {
    Pairs pairs = sweep.pairs_with(queries);
    const auto weigh = [&](auto noise_factor) {  // To p m and ds.
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        pairs.scores.for_each(half, [&](float& value, int column) {
          const int query = first + first_column_of_lane() + column;
          const QueryStatistics known = queries.statistics[query - first];
          const float weight = weight_of(query >= seen_from[half] ? value : kHidden, known, forward.scale);
          const float factor = noise_factor(query, sweep.own(half) - work.first_key);
          float& slope = pairs.slopes.of(half, column);
          value = weight * factor;
          slope = forward.scale * weight * (factor * slope - known.mean_slope);
        });
      }
    };
    if (forward.noise) {
      weigh([&](int query, int key) { return forward.noise_of(query, work.head).factor(key); });
    } else {
      weigh([](int, int) { return 1.0F; });
    }
    add_values<T>(dk, pairs.slopes, queries.scored);
    add_values<T>(dv, pairs.scores, queries.sloped);
  });
  sweep.store(dk, sweep.tiles.own.scored, op.dk);
  sweep.store(dv, sweep.tiles.own.sloped, op.dv);
}

}  // namespace

Support supports_attention_gradient_tensor_core(const AttentionGradient& op, const DeviceInfo& device) {
  if (op.forward.head_size() > kSweptHead || op.forward.head_size() % kPack != 0)
    return needs("a head size that is a multiple of 8, up to 64");
  return has_tensor_cores(op.dy.dtype, device);
}

void launch_attention_gradient_tensor_core(const AttentionGradient& op, const LaunchContext& context) {
  with_16_bit_type(op.dy.dtype, [&]<typename T>() {
    const auto launch_sweep = [&](auto kernel, Sweep sweep) {
      const LaunchShape shape{.grid = sweep_grid(op, sweep, kTileTokens),
                              .block = dim3(kSweepThreads),
                              .shared_bytes = sizeof(SweepStages<T>)};
      launch_dependent(kernel, shape, context, op, reinterpret_cast<QueryStatistics*>(context.workspace));
    };
    launch_sweep(attention_gradient_of_queries<T>, Sweep::kQueries);
    launch_sweep(attention_gradient_of_keys<T>, Sweep::kKeys);
  });
}

}  // namespace floorline::cuda
