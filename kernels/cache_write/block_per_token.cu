// cache[sequence][head][key or value][position, :] = k or v[token, the head's columns]
// Mapping: a block copies one token, a thread 16 bytes of it if every head starts on 16 bytes, or else one element.
//          The grid allows for the longest sequence, and true lengths are read on the device.

#include "kernels/cache_write/cache_write.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"

namespace floorline::cuda {
namespace {

constexpr int kThreadsPerToken = 128;

template <typename T, int kCount>
__global__ void cache_write_block_per_token(CacheWrite op, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const int sequence = blockIdx.x / op.longest;
  const int position = blockIdx.x % op.longest;
  if (position >= op.cached_length(sequence)) return;

  const int token = op.starts.index(sequence) + position;
  for (int column = threadIdx.x * kCount; column < op.k.width; column += kThreadsPerToken * kCount) {
    const auto copy = [&](const Operand& matrix, int64_t first_row) {
      const T* from = matrix.row<T>(token) + column;
      T* to = op.cache.row<T>(first_row + position) + column % op.cache.width;
      if constexpr (kCount == 1) {
        *to = *from;
      } else {
        store_16_bytes(to, load_16_bytes(from));
      }
    };
    const int head = column / op.cache.width;
    copy(op.k, op.shape.first_key(sequence, head));
    copy(op.v, op.shape.first_value(sequence, head));
  }
}

template <bool kInPacks>
void launch_block_per_token(const CacheWrite& op, const LaunchContext& context) {
  const LaunchShape shape{
      .grid = dim3(op.sequences() * op.longest), .block = dim3(kThreadsPerToken), .precedes_gemm = true};
  with_type(op.cache.dtype, [&]<typename T>() {
    constexpr int kCount = kInPacks ? kPackSize<T> : 1;
    launch_dependent(cache_write_block_per_token<T, kCount>, shape, context, op);
  });
}

Support supports_thread_per_pack(const CacheWrite& op, const DeviceInfo&) {
  return op.cache.width % kPackSize<__half> == 0 ? supported() : needs("a head size that is a multiple of 8");
}

}  // namespace
}  // namespace floorline::cuda

namespace floorline {

Variants<CacheWrite> CacheWrite::cuda_variants() {
  using namespace cuda;
  static constexpr Variant<CacheWrite> kTable[] = {
      {.name = "thread_per_pack", .supports = supports_thread_per_pack, .launch = launch_block_per_token<true>},
      {.name = "thread_per_element", .launch = launch_block_per_token<false>},
  };
  return kTable;
}

}  // namespace floorline
