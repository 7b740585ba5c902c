#pragma once

// A tile's product by mma and ldmatrix. Each of a block's four warps has a quarter of it.

#include "kernels/linear/tiles.cuh"

namespace floorline::cuda::tiles {

// The stages take at most 96 KiB, which every GPU with cp.async allows, and of which an H100 holds two.
template <int kRows, int kColumns, int kStages>
using MmaTile = TileSize<kRows, kColumns, kStages, 4 * kWarpSize>;

template <typename T, typename Size>
struct Quarter {
  static constexpr int kDown = Size::kRows / 2 / 16, kAcross = Size::kColumns / 2 / 8;

  const int lane = threadIdx.x % kWarpSize;
  const int top = threadIdx.x / kWarpSize / 2 * Size::kRows / 2;
  const int left = threadIdx.x / kWarpSize % 2 * Size::kColumns / 2;
  float sums[kDown][kAcross][4] = {};  // The accumulators of mma_16x8x16.

  __device__ __forceinline__ void add_product(Stage<T, Size>& stage) {
#pragma unroll
    for (int pack = 0; pack < kStageDepth / kPack; pack += 2) {
      uint32_t a[kDown][4];
#pragma unroll
      for (int i = 0; i < kDown; ++i) load_matrices(a[i], stage.x.at(top + 16 * i + lane % 16, pack + lane / 16));
#pragma unroll
      for (int j = 0; j < kAcross; j += 2) {
        uint32_t b[4];
        load_matrices(b, stage.weight.at(left + 8 * (j + lane / 16) + lane % 8, pack + lane / 8 % 2));
#pragma unroll
        for (int i = 0; i < kDown; ++i) {
          mma_16x8x16<T>(sums[i][j], a[i], b[0], b[1]);
          mma_16x8x16<T>(sums[i][j + 1], a[i], b[2], b[3]);
        }
      }
    }
  }

  __device__ __forceinline__ void store(Shared<T, Size>& shared) const {
#pragma unroll
    for (int i = 0; i < 2 * kDown; ++i)
#pragma unroll
      for (int j = 0; j < kAcross; ++j)
        store_pair(&shared.sums[top + 8 * i + lane / 4][left + 8 * j + 2 * (lane % 4)], sums[i / 2][j][i % 2 * 2],
                   sums[i / 2][j][i % 2 * 2 + 1]);
  }
};

// Leaves the tile's sums over the ring's steps in shared memory, for every thread to read.
template <typename T, typename Size>
__device__ __forceinline__ void multiply_by_mma(const Ring<T, Size>& ring, Overlap overlap) {
  ring.start(overlap);
  Quarter<T, Size> quarter;
#pragma unroll 1
  for (int step = 0; step < ring.steps; ++step) {
    ring.wait();
    __syncthreads();  // This step's stage has arrived, and every warp has left the last one's, which is filled next.
    ring.fetch_ahead_of(step);
    quarter.add_product(ring.stage(step));
  }
  __syncthreads();
  quarter.store(ring.shared);
  __syncthreads();
}

}  // namespace floorline::cuda::tiles
