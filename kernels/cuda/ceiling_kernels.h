#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "kernels/variant.h"

namespace floorline::cuda {

// Fills a matrix of real numbers, padding included, with values scattered over [-1, 1].
void fill_with_noise(const Operand& matrix, const LaunchContext& context);

inline constexpr int kScanChunkBytes = 16 << 10;

// Reads whole chunks of memory, and only if a bit is set there writes anything: a 1 to `found`.
void scan_for_set_bits(const std::byte* memory, int chunks, int32_t* found, const LaunchContext& context);

// Has the driver load a kernel, which tells what code this build has for the current GPU. No attribute tells sm_90a
// from sm_90, so this kernel's limit of threads does: it is a warpgroup only where there is wgmma.
cudaError_t load_a_kernel(cudaFuncAttributes& attributes);

}  // namespace floorline::cuda
