#include "tests/microbenchmarks/relay.h"

#include "kernels/cuda/simt.cuh"

namespace floorline::cuda {
namespace {

constexpr int kRelayThreads = 128;

__device__ void take_step(const Relay& relay, int step) {
  if (threadIdx.x != 0) return;
  volatile int32_t* const counts = relay.counts;  // Past L1, which does not see another block's writes.
  const int32_t neighbours = counts[step % 2 * relay.blocks + (blockIdx.x + 1) % relay.blocks];
  counts[(step + 1) % 2 * relay.blocks + blockIdx.x] = neighbours + 1;
}

__device__ void fence_the_grid() {
#ifdef __CUDACC__
  __threadfence();
#endif
}

// The count only grows, so no block has to reset it.
__device__ void wait_for_the_grid(int32_t* arrivals, int32_t goal) {
  __syncthreads();
  if (threadIdx.x == 0) {
    fence_the_grid();
    atomicAdd(arrivals, 1);
    while (*static_cast<volatile int32_t*>(arrivals) < goal) continue;
    fence_the_grid();
  }
  __syncthreads();
}

__global__ void idle() {
#ifdef __CUDACC__
  constexpr long long kCycles = 10'000'000;
  for (const long long start = clock64(); clock64() - start < kCycles;) continue;
#endif
}

__global__ void one_step(Relay relay, int step, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  take_step(relay, step);
}

__global__ void every_step(Relay relay) {
  for (int step = 0; step < relay.steps; ++step) {
    take_step(relay, step);
    wait_for_the_grid(relay.arrivals, (step + 1) * relay.blocks);
  }
}

}  // namespace

void give_the_host_a_head_start(const LaunchContext& context) { launch(idle, {.grid = 1, .block = 1}, context); }

void relay_across_kernels(const Relay& relay, const LaunchContext& context) {
  for (int step = 0; step < relay.steps; ++step)
    launch_dependent(one_step, {.grid = dim3(relay.blocks), .block = kRelayThreads}, context, relay, step);
}

// A cooperative launch is refused unless all its blocks can run at once, so the barrier cannot deadlock.
void relay_across_barriers(const Relay& relay, const LaunchContext& context) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  const cudaLaunchConfig_t config{.gridDim = dim3(relay.blocks),
                                  .blockDim = dim3(kRelayThreads),
                                  .stream = static_cast<cudaStream_t>(context.stream),
                                  .attrs = &cooperative,
                                  .numAttrs = relay.blocks > 1 ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, every_step, relay), "launching a cooperative kernel");
}

}  // namespace floorline::cuda
