#pragma once

// The warp-specialised GEMM of wgmma.cu. One thread has TMA fill a ring of stages, and warpgroups multiply
// them with wgmma. They meet only at each stage's two barriers, so the copies run on into the next tile of y.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/slab.cuh"
#include "kernels/cuda/tma.cuh"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda::specialized {

inline constexpr int kWarpRows = 16;
inline constexpr int kWarpsInGroup = kWarpgroupSize / kWarpSize;

// A warpgroup has a whole tile. With 128 rows there are two, which play ping-pong: while one multiplies, the other
// finishes its last tile.
template <int kTileRows, int kTileColumns, int kDepth, int kStageCount>
struct Tile {
  static constexpr int kRows = kTileRows, kColumns = kTileColumns, kStepDepth = kDepth, kStages = kStageCount;
  static constexpr int kSlabs = kStepDepth / kSlabColumns;
  static constexpr int kBands = kRows / kWgmmaRows;
  static constexpr int kGroups = kBands, kWarps = kGroups * kWarpsInGroup;
  static constexpr int kStripColumns = kColumns % 32 == 0 ? 32 : 48;

  // Two warpgroups need the copying warp's registers, and only a whole warpgroup can give them up.
  static constexpr int kThreads = kGroups * kWarpgroupSize + (kGroups > 1 ? kWarpgroupSize : kWarpSize);
};

template <typename T, typename Size>
struct Shared {
  struct Stage {
    Slab<T, Size::kRows> x[Size::kSlabs];
    Slab<T, Size::kColumns> weight[Size::kSlabs];
  };
  struct OfWarp {
    T strip[kWarpRows][Size::kStripColumns + kPackSize<T>];  // The spare pack spreads 8 rows over the banks.
    T bias[Size::kColumns];
  };

  Stage stages[Size::kStages];
  OfWarp of_warps[Size::kWarps];
  Barrier filled[Size::kStages], emptied[Size::kStages], turns[Size::kGroups];
};

// With partial sums, blockIdx.y is a slice of the depth, and another kernel applies the epilogue.
struct Product {
  CUtensorMap x, weight;
  Linear op;
  int slice_depth;
  PartialSums partial_sums;
};

struct Corner {
  int row;
  int column;
};

// The blocks take a tile each, turn after turn.
template <typename Size>
struct Schedule {
  const int down, across, first_depth, steps;
  const bool is_tall;

  __device__ __forceinline__ explicit Schedule(const Product& product)
      : down(ceil_div(product.op.y.rows, Size::kRows)),
        across(ceil_div(product.op.y.width, Size::kColumns)),
        first_depth(blockIdx.y * product.slice_depth),
        steps(ceil_div(min(product.slice_depth, product.op.x.width - first_depth), Size::kStepDepth)),
        is_tall(product.op.y.rows >= product.op.y.width) {}

  __device__ __forceinline__ static int tile(int turn) { return turn * gridDim.x + blockIdx.x; }
  __device__ __forceinline__ bool has(int turn) const { return tile(turn) < down * across; }
  __device__ __forceinline__ int depth(int step, int slab) const {
    return first_depth + step * Size::kStepDepth + slab * kSlabColumns;
  }

  // Neighbours share a tile of the larger factor, which so crosses the bus once while the smaller stays in L2.
  __device__ __forceinline__ Corner corner(int turn) const {
    const unsigned run = is_tall ? across : down;
    const int outer = tile(turn) / run, inner = tile(turn) % run;
    return {(is_tall ? outer : inner) * Size::kRows, (is_tall ? inner : outer) * Size::kColumns};
  }
};

// Where in the ring one of the block's steps is, counting through all its tiles.
template <typename Size>
struct Place {
  int stage, lap;

  __device__ __forceinline__ explicit Place(unsigned step) : stage(step % Size::kStages), lap(step / Size::kStages) {}

  __device__ __forceinline__ void advance() {
    if (++stage < Size::kStages) return;
    stage = 0;
    ++lap;
  }
};

// While the kernel ahead may still be running, the first weights come into the ring, and the tile's others into L2.
template <typename T, typename Size>
__device__ __forceinline__ void copy_factors(const Product& product, Shared<T, Size>& shared, Overlap overlap) {
  const Schedule<Size> schedule(product);
  const auto copy_weight = [&](int stage, Corner corner, int step) {
    arrive_and_expect(shared.filled[stage], sizeof(shared.stages[0]));
    for (int slab = 0; slab < Size::kSlabs; ++slab)
      copy_tile(&shared.stages[stage].weight[slab], product.weight, corner.column, schedule.depth(step, slab),
                shared.filled[stage]);
  };
  const auto copy_x = [&](int stage, Corner corner, int step) {
    for (int slab = 0; slab < Size::kSlabs; ++slab)
      copy_tile(&shared.stages[stage].x[slab], product.x, corner.row, schedule.depth(step, slab), shared.filled[stage]);
  };

  Corner corner = schedule.corner(0);
  const int early_steps = min(schedule.steps, Size::kStages);
#pragma unroll 1
  for (int step = 0; step < early_steps; ++step) copy_weight(step, corner, step);
#pragma unroll 1
  for (int slab = early_steps * Size::kSlabs + corner.row / Size::kRows; slab < schedule.steps * Size::kSlabs;
       slab += schedule.down)
    prefetch_tile(product.weight, corner.column, schedule.depth(0, slab));
  wait_for_earlier_kernel(overlap);
#pragma unroll 1
  for (int step = 0; step < early_steps; ++step) copy_x(step, corner, step);

  Place<Size> place(early_steps);
  for (int turn = 0, step = early_steps; schedule.has(turn); step = 0) {
#pragma unroll 1
    for (; step < schedule.steps; ++step, place.advance()) {
      wait_for_phase(shared.emptied[place.stage], place.lap - 1);
      copy_weight(place.stage, corner, step);
      copy_x(place.stage, corner, step);
    }
    corner = schedule.corner(++turn);
  }
}

// A warp's part of a tile: 16 rows in each band.
template <typename T, typename Size>
struct Sums {
  static constexpr int kCount = Size::kColumns / 2;

  float bands[Size::kBands][kCount] = {};

  // Calls visit(pair, in_matrix) for each two neighbours that this lane holds inside y. `corner` is the lane's first,
  // and row(r) is where the matrix has row r.
  template <typename Row, typename Visit>
  __device__ __forceinline__ void for_each_pair(const Operand& y, Corner corner, Row row, Visit visit) {
    const int columns = y.width - corner.column;
#pragma unroll
    for (int half = 0; half < 2 * Size::kBands; ++half) {
      const int index = corner.row + half / 2 * kWgmmaRows + half % 2 * 8;
      auto* const first = row(index) + corner.column;
#pragma unroll
      for (int column = 0; column < Size::kColumns; column += 8)
        if (index < y.rows && column < columns) visit(&bands[half / 2][column / 2 + half % 2 * 2], first + column);
    }
  }

  // It comes first, and so arrives while the ring fills.
  __device__ __forceinline__ void add_residual(const Operand& residual, Corner corner) {
    const auto row = [&](int index) { return residual.row<T>(index); };
    for_each_pair(residual, corner, row, [](float* pair, const T* in_residual) {
      const Pack<T> values = load_pair(in_residual);
      pair[0] += values[0];
      pair[1] += values[1];
    });
  }

  // The descriptors are of a stage's first slabs.
  __device__ __forceinline__ void start_products(uint64_t x, uint64_t weight) {
#pragma unroll
    for (auto& band : bands) fence_accumulators(band);
#pragma unroll
    for (int depth = 0; depth < Size::kStepDepth; depth += kWgmmaDepth) {
      const auto offset = [&](int rows, int row) {
        return sizeof(T) * ((depth / kSlabColumns * rows + row) * kSlabColumns + depth % kSlabColumns);
      };
#pragma unroll
      for (int band = 0; band < Size::kBands; ++band)
        wgmma_64xNx16<T>(bands[band], moved_by(x, offset(Size::kRows, band * kWgmmaRows)),
                         moved_by(weight, offset(Size::kColumns, 0)));
    }
    commit_products();
  }

  template <int kPendingSteps>
  __device__ __forceinline__ void wait() {
#pragma unroll
    for (auto& band : bands) wait_for_products<kPendingSteps>(band);
  }

  __device__ __forceinline__ void store_partial(const Product& product, Corner corner) {
    const Operand& y = product.op.y;
    const auto row = [&](int index) { return product.partial_sums.row(y, blockIdx.y, index); };
    for_each_pair(y, corner, row, [](const float* pair, float* to) { store_pair(to, pair[0], pair[1]); });
  }

  // Strips leave by way of shared memory, so that a lane stores 16 bytes at once, not 4.
  template <typename Apply>
  __device__ __forceinline__ void store(Apply apply, const Operand& y, Corner corner,
                                        typename Shared<T, Size>::OfWarp& own) const {
    constexpr int kWidth = Size::kStripColumns, kPacks = kWidth / 16;
    constexpr int kLanesInRow = kWidth == 32 ? 4 : 2, kRowStep = kWidth == 32 ? 8 : 0,
                  kColumnStep = kWidth == 32 ? 0 : 16;
    const int lane = threadIdx.x % kWarpSize, own_row = lane / kLanesInRow,
              own_column = lane % kLanesInRow * kPackSize<T>;
    const int rows = y.rows - corner.row - own_row, columns = y.width - corner.column - own_column;
    T* const first = y.row<T>(corner.row + own_row) + (corner.column + own_column);
#pragma unroll
    for (int strip = 0; strip < Size::kBands * Size::kColumns / kWidth; ++strip) {
      const int band = strip * kWidth / Size::kColumns, left = strip * kWidth % Size::kColumns;
      Pack<T> biases[kWidth / 8];
#pragma unroll
      for (int i = 0; i < kWidth / 8; ++i) biases[i] = load_pair(&own.bias[left + accumulator_column(lane, 4 * i)]);
#pragma unroll
      for (int i = 0; i < kWidth / 2; i += 2) {
        const float* const pair = &bands[band][left / 2 + i];
        const Pack<T> bias = biases[i / 4];
        store_pair(&own.strip[accumulator_row(lane, i)][accumulator_column(lane, i)], apply(pair[0] + bias[0]),
                   apply(pair[1] + bias[1]));
      }
      __syncwarp();
      uint4 packs[kPacks];
#pragma unroll
      for (int i = 0; i < kPacks; ++i)
        packs[i] = load_16_bytes(&own.strip[own_row + i * kRowStep][own_column + i * kColumnStep]);
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kPacks; ++i)
        if (const int row = band * kWgmmaRows + i * kRowStep, column = left + i * kColumnStep;
            row < rows && column < columns)
          store_16_bytes(first + (int64_t{row} * y.stride + column), packs[i]);
    }
  }
};

template <typename T, typename Size>
__device__ __forceinline__ void multiply_tiles(const Product& product, Shared<T, Size>& shared, int warp,
                                               Overlap overlap) {
  const Linear& op = product.op;
  const Schedule<Size> schedule(product);
  const int group = warp / kWarpsInGroup, lane = threadIdx.x % kWarpSize;
  const auto signal = [&](Barrier& barrier) {
    if (lane == 0) arrive(barrier);
  };
  const uint64_t x = describe_factor(shared_address(shared.stages[0].x));
  const uint64_t weight = describe_factor(shared_address(shared.stages[0].weight));
  auto& own = shared.of_warps[warp];

  for (int turn = group; schedule.has(turn); turn += Size::kGroups) {
    Corner corner = schedule.corner(turn);
    corner.row += warp % kWarpsInGroup * kWarpRows;
    const Corner of_lane{corner.row + accumulator_row(lane, 0), corner.column + accumulator_column(lane, 0)};

    // The bias comes from main memory behind all the weights, so nothing waits for it before the epilogue.
    if (const int column = lane * kPackSize<T>; column < Size::kColumns)
      copy_async_16(own.bias + column, op.bias.row<T>(0) + (corner.column + column),
                    corner.column + column < op.bias.width);
    commit_copies();
    if (turn == group) wait_for_earlier_kernel(overlap);
    Sums<T, Size> sums;
    if (op.residual) sums.add_residual(op.residual, of_lane);

    if (Size::kGroups > 1) wait_for_phase(shared.turns[group], turn / 2 + group - 1);
    Place<Size> place(turn * schedule.steps);
    int step = 0, last_stage = 0;
#pragma unroll 1
    do {  // If it could be skipped, ptxas would put a wait after every wgmma.
      wait_for_phase(shared.filled[place.stage], place.lap);
      const uint32_t offset = place.stage * uint32_t{sizeof(shared.stages[0])};
      sums.start_products(moved_by(x, offset), moved_by(weight, offset));
      sums.template wait<1>();
      if (step > 0) signal(shared.emptied[last_stage]);
      last_stage = place.stage;
      place.advance();
    } while (++step < schedule.steps);
    if (Size::kGroups > 1) signal(shared.turns[group ^ 1]);
    wait_for_copies<0>();
    __syncwarp();
    sums.template wait<0>();
    signal(shared.emptied[last_stage]);

    if (product.partial_sums.data) {
      sums.store_partial(product, of_lane);
    } else {
      with_function(op.function, [&](auto apply) { sums.store(apply, op.y, corner, own); });
    }
  }
}

template <typename T, typename Size>
__global__ void __launch_bounds__(Size::kThreads, Size::kColumns < 96 ? 2 : 1)
    linear_wgmma(const __grid_constant__ Product product, Overlap overlap) {
  auto& shared = shared_aligned_for_swizzle<Shared<T, Size>>();
  const bool copies = threadIdx.x == Size::kWarps * kWarpSize;
  if (copies) {
    prefetch_map(product.weight);
    prefetch_map(product.x);
  }
  if (threadIdx.x < Size::kStages) {
    initialize(shared.filled[threadIdx.x], 1);
    initialize(shared.emptied[threadIdx.x], kWarpsInGroup);
    if (threadIdx.x < Size::kGroups) initialize(shared.turns[threadIdx.x], kWarpsInGroup);
    fence_barriers();
  }
  __syncthreads();

  // The shuffle tells the compiler that a warp's lanes agree, so that descriptors can stay in uniform registers.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  if (warp >= Size::kWarps) {
    if constexpr (Size::kGroups > 1) release_registers<24>();
    if (copies) copy_factors(product, shared, overlap);
  } else {
    if constexpr (Size::kGroups > 1) claim_registers<240>();
    multiply_tiles(product, shared, warp, overlap);
  }
}

}  // namespace floorline::cuda::specialized
