#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "kernels/variant.h"

namespace floorline::cuda {

struct LaunchShape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;     // Dynamic. It may pass 48 KiB, up to the GPU's limit.
  bool precedes_gemm = false;  // And needs little of L1, whose memory the GEMM may want as shared memory.
  bool starts_early = false;
};

// Describes a launch to CUDA, and has the kernel allowed the shared memory that it asks for.
cudaLaunchConfig_t configure_launch(const void* kernel, const LaunchShape& shape, const LaunchContext& context);

}  // namespace floorline::cuda
