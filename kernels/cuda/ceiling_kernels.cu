#include "kernels/cuda/ceiling_kernels.h"

#include "kernels/cuda/simt.cuh"
#include "kernels/cuda/wgmma_layout.h"

namespace floorline::cuda {
namespace {

constexpr int kProbeThreads = 256;
constexpr int kBlocksPerMultiprocessor = 4;

// Neighbouring indices give unrelated values, and none gives zero.
__device__ float noise_at(int64_t index) {
  uint32_t bits = static_cast<uint32_t>(index) * 0x9E3779B9U;
  bits = (bits ^ (bits >> 15)) * 0x85EBCA6BU;
  return (static_cast<float>(bits >> 16) + 0.5F) / 32768 - 1;
}

__global__ void fill(Operand matrix) {
  const int64_t count = int64_t{matrix.rows} * matrix.stride;
  for (int64_t i = blockIdx.x * kProbeThreads + threadIdx.x; i < count; i += gridDim.x * kProbeThreads) {
    if (matrix.dtype == DType::kF16) matrix.row<__half>(0)[i] = __float2half(noise_at(i));
    if (matrix.dtype == DType::kBF16) matrix.row<__nv_bfloat16>(0)[i] = __float2bfloat16(noise_at(i));
    if (matrix.dtype == DType::kF32) matrix.row<float>(0)[i] = noise_at(i);
  }
}

// A block takes a chunk, and each of its threads has several loads in flight.
__global__ void scan(const std::byte* memory, int32_t* found) {
  const std::byte* first = memory + int64_t{blockIdx.x} * kScanChunkBytes + threadIdx.x * sizeof(uint4);
  uint32_t bits = 0;
#pragma unroll
  for (int offset = 0; offset < kScanChunkBytes; offset += kProbeThreads * sizeof(uint4)) {
    const uint4 words = load_16_bytes(first + offset);
    bits |= words.x | words.y | words.z | words.w;
  }
  if (bits != 0) *found = 1;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void __launch_bounds__(kWarpgroupSize) never_launched() {}
#else
__global__ void __launch_bounds__(kWarpSize) never_launched() {}
#endif

}  // namespace

void fill_with_noise(const Operand& matrix, const LaunchContext& context) {
  const dim3 grid(kBlocksPerMultiprocessor * context.device.multiprocessors);
  launch(fill, {.grid = grid, .block = kProbeThreads}, context, matrix);
}

void scan_for_set_bits(const std::byte* memory, int chunks, int32_t* found, const LaunchContext& context) {
  launch(scan, {.grid = dim3(chunks), .block = kProbeThreads}, context, memory, found);
}

cudaError_t load_a_kernel(cudaFuncAttributes& attributes) {
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(never_launched));
}

}  // namespace floorline::cuda
