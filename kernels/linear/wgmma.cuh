#pragma once

// The warp-specialised GEMM of wgmma.cu. One thread has TMA fill a ring of stages, and warpgroups multiply them with
// wgmma. They meet only at each stage's two barriers, so the copies run on into the next tile of y.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/linear/wgmma_sums.cuh"

namespace floorline::cuda::specialized {

// The blocks take a tile each, turn after turn.
template <typename Size>
struct Schedule {
  const int down, across, first_depth, steps;
  const bool is_tall;

  __device__ __forceinline__ explicit Schedule(const Product& product)
      : down(ceil_div(product.op.y.rows, Size::kRows)),
        across(ceil_div(product.op.y.width, Size::kColumns / Size::kFactors)),
        first_depth(blockIdx.y * product.slice_depth),
        steps(ceil_div(min(product.slice_depth, product.op.x.width - first_depth), Size::kStepDepth)),
        is_tall(product.op.y.rows >= product.op.y.width * Size::kFactors) {}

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
    if (Size::kFactors == 1 && op.residual) sums.add_residual(op.residual, of_lane);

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

    if constexpr (Size::kFactors == 2) {
      sums.store([](float gate, float up) { return silu(gate) * up; }, op.y, {corner.row, corner.column / 2}, own);
    } else if (product.partial_sums.data) {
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
