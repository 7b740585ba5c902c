#pragma once

// Hopper's Tensor Memory Accelerator (TMA), which copies whole tiles to shared memory, and the barriers (mbarrier) on
// which threads wait for it and for each other. The emulator has a version of its own of what is under __CUDACC__.

#include "kernels/cuda/tensor_map.h"
#include "kernels/cuda/wgmma.cuh"

#ifdef __CUDACC__

namespace floorline::cuda {

// In shared memory. A phase ends when all its arrivals have been made, and all the bytes that they expect have come.
struct Barrier {
  uint64_t state;
};

// Other threads may use it after a __syncthreads, and TMA after fence_barriers().
__device__ __forceinline__ void initialize(Barrier& barrier, int arrivals) {
  FL_ASM_SM90A("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(shared_address(&barrier)), "r"(arrivals) : "memory");
}

__device__ __forceinline__ void fence_barriers() { fence_shared_for_wgmma(); }

__device__ __forceinline__ void arrive(Barrier& barrier) {
  FL_ASM_SM90A("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(shared_address(&barrier)) : "memory");
}

__device__ __forceinline__ void arrive_and_expect(Barrier& barrier, int bytes) {
  FL_ASM_SM90A("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" : : "r"(shared_address(&barrier)),
               "r"(bytes) : "memory");
}

// Waits for the end of phase number `phase`. The barrier knows only its parity, so it must be the running phase or
// the one before. Phase -1 has always ended.
__device__ __forceinline__ void wait_for_phase(Barrier& barrier, int phase) {
  uint32_t has_ended = 0;
  while (!has_ended)
    FL_ASM_SM90A(
        "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; "
        "selp.u32 %0, 1, 0, ended; }" : "=r"(has_ended) : "r"(shared_address(&barrier)),
        "r"(phase & 1) : "memory");
}

// Starts to copy the tile with that corner to a multiple of kSwizzleBytes. Its bytes count towards the barrier's
// phase, zeros included. `map` must be a __grid_constant__ parameter of the kernel.
__device__ __forceinline__ void copy_tile(void* shared, const CUtensorMap& map, int row, int column, Barrier& barrier) {
  FL_ASM_SM90A(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" : : "r"(
          shared_address(shared)),
      "l"(&map), "r"(column), "r"(row), "r"(shared_address(&barrier)) : "memory");
}

// Starts to bring that tile into L2.
__device__ __forceinline__ void prefetch_tile(const CUtensorMap& map, int row, int column) {
  FL_ASM_SM90A("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" : : "l"(&map), "r"(column),
               "r"(row) : "memory");
}

__device__ __forceinline__ void prefetch_map(const CUtensorMap& map) {
  FL_ASM_SM90A("prefetch.tensormap [%0];" : : "l"(&map) : "memory");
}

}  // namespace floorline::cuda

#endif
