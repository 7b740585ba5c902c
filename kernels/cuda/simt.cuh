#pragma once

// What every kernel file includes.

#include <floorline/simt.cuh>

#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/status.h"

namespace floorline::cuda {

inline constexpr int kWarpSize = 32;

enum class Overlap { kOff, kOn };

#ifdef __CUDACC__

// In a dependent launch, waits until the kernel ahead has ended and its writes can be seen, and lets the next one
// start. A thread calls it before it reads an activation or writes anything. Only the kernel just ahead can still be
// running, so what that cannot write may be fetched earlier: weights, sequences' bounds, and an earlier decoding step's
// state. Activations must not be read through __restrict__ pointers, whose loads the compiler may move above it.
__device__ __forceinline__ void wait_for_earlier_kernel([[maybe_unused]] Overlap overlap) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
  if (overlap == Overlap::kOn)
    asm volatile("griddepcontrol.launch_dependents;");  // A library's kernel might take it up.
#endif
}

#else

inline void wait_for_earlier_kernel(Overlap, emulator::Site site = emulator::Site::current()) {
  emulator::wait_for_earlier_grid(site);
}

#endif

// The one place that launches a kernel.
template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const LaunchShape& shape, const LaunchContext& context,
            const Arguments&... arguments) {
  const cudaLaunchConfig_t config = configure_launch(reinterpret_cast<const void*>(kernel), shape, context);
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

// For a kernel that calls wait_for_earlier_kernel() with its last parameter, and so may start before that one has
// ended.
template <typename... Parameters, typename... Arguments>
void launch_dependent(void (*kernel)(Parameters...), LaunchShape shape, const LaunchContext& context,
                      const Arguments&... arguments) {
  shape.starts_early = context.options.overlaps;
  launch(kernel, shape, context, arguments..., context.options.overlaps ? Overlap::kOn : Overlap::kOff);
}

}  // namespace floorline::cuda
