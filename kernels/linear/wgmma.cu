// y = function(x · weightᵀ + bias + residual), on Hopper's tensor cores
// Mapping:  the tiles, ring and epilogue of tiles.cuh. Each warpgroup has 64 rows of the tile, and wgmma reads both
//           factors from the ring, so a thread only starts copies and products. Two blocks of the smaller tiles share a
//           multiprocessor, and one's epilogue overlaps the other's products.
// Layout:   fp16 or bf16.
// Numerics: sums and the epilogue are fp32, and the result is rounded once.

#include "kernels/cuda/wgmma.cuh"

#include "kernels/linear/cuda_variants.h"
#include "kernels/linear/tiles.cuh"

namespace floorline::cuda {
namespace {

using namespace tiles;

template <int kRows, int kColumns, int kStages>
struct WgmmaTile : TileSize<kRows, kColumns, kStages, kRows / kWgmmaRows * kWarpgroupSize> {
  static constexpr int kBlocksAtOnce = kColumns < 256 ? 2 : 1;

  // Steps whose products still run while the next one starts. Each holds a stage, which a ring of 3 cannot spare.
  static constexpr int kPendingSteps = kStages > 3 ? 1 : 0;
};

template <typename T, typename Size>
__global__ void __launch_bounds__(Size::kThreads, Size::kBlocksAtOnce) linear_wgmma(Linear op, Overlap overlap) {
  auto& shared = shared_aligned_for_swizzle<Shared<T, Size>>();
  const Corner corner = corner_of_block<Size>(op.y);
  const Finisher<T, Size> finisher{op, corner};
  const Ring<T, Size, Size::kStages - 1 - Size::kPendingSteps> ring{shared, op, corner, 0,
                                                                    ceil_div(op.x.width, kStageDepth)};
  ring.start(overlap);

  const int top = threadIdx.x / kWarpgroupSize * kWgmmaRows, thread = threadIdx.x % kWarpgroupSize;
  float sums[Size::kColumns / 2] = {};
#pragma unroll 1
  for (int step = 0; step < ring.steps; ++step) {
    ring.wait();
    fence_shared_for_wgmma();
    __syncthreads();  // This step's stage has arrived, and no warpgroup still reads the one that is filled next.
    const uint32_t x = shared_address(ring.stage(step).x.at(top, 0));
    const uint32_t weight = shared_address(ring.stage(step).weight.at(0, 0));
    fence_accumulators(sums);
#pragma unroll
    for (uint32_t offset = 0; offset < sizeof(T[kStageDepth]); offset += sizeof(T[kWgmmaDepth]))
      wgmma_64xNx16<T>(sums, describe_factor(x + offset), describe_factor(weight + offset));
    commit_products();
    ring.fetch_ahead_of(step);
    wait_for_products<Size::kPendingSteps>(sums);
  }
  wait_for_products<0>(sums);

  __syncthreads();
#pragma unroll
  for (int i = 0; i < Size::kColumns / 2; i += 2)
    store_pair(&shared.sums[top + accumulator_row(thread, i)][accumulator_column(thread, i)], sums[i], sums[i + 1]);
  __syncthreads();
  finisher.finish(shared);
}

template <typename Size>
constexpr Launcher launcher_for() {
  return {Size::kRows, Size::kColumns, [](const Linear& op, const LaunchContext& context, int blocks) {
            with_16_bit_type(op.y.dtype, [&]<typename T>() {
              const LaunchShape shape{.grid = dim3(blocks),
                                      .block = dim3(Size::kThreads),
                                      .shared_bytes = sizeof(Shared<T, Size>) + kSwizzleBytes};
              launch_dependent(linear_wgmma<T, Size>, shape, context, op);
            });
          }};
}

constexpr Launcher kLaunchers[kWgmmaTileSizes] = {launcher_for<WgmmaTile<128, 256, 4>>(),
                                                  launcher_for<WgmmaTile<128, 128, 3>>(),
                                                  launcher_for<WgmmaTile<64, 64, 6>>()};

}  // namespace

Support supports_linear_wgmma(const Linear& op, const DeviceInfo& device) {
  return device.has_wgmma ? supports_tiles(op, device) : needs("compute capability 9.0, and a build for sm_90a");
}

void launch_linear_wgmma(const Linear& op, const LaunchContext& context) { launch_candidate(kLaunchers, op, context); }

}  // namespace floorline::cuda
