// Appends k and v to the cache, then y = softmax(scale * q · keysᵀ) · values
// Mapping:  a block has one head of one sequence, and sweeps its keys with 64 KiB on their way at once. It takes
//           half of an H100 multiprocessor's registers, which leaves room for a dependent launch.
// Layout:   every head on 16 bytes. No row past the position is read, nor any padding.
// Numerics: fp32 throughout.

#include "kernels/cached_attention/cuda_variants.h"
#include "kernels/cached_attention/key_sweep.cuh"

namespace floorline::cuda {
namespace {

constexpr int kKeysInFlightForWholeHead = 8;

template <typename T, int kHead, bool kHasOwners>
__global__ void __launch_bounds__(key_sweep::kThreads, 1)
    cached_attention_split_keys(CachedAttention op, Overlap overlap) {
  const CachedAttention::Head head = key_sweep::head_of_block(op, overlap);
  const key_sweep::Column column =
      key_sweep::sweep<T, kHead, kKeysInFlightForWholeHead, kHasOwners>(op, head, 0, 1, overlap);
  if (const int c = threadIdx.x; c < op.head_size())
    store_element<T>(op.y, head.sequence, head.column + c, column.normalized());
}

}  // namespace

Support supports_cached_attention_split_keys(const CachedAttention& op, const DeviceInfo&) {
  if (op.head_size() <= key_sweep::kLargestHead && op.head_size() % kPackSize<__half> == 0) return supported();
  return needs("a head size that is a multiple of 8, up to 128");
}

void launch_cached_attention_split_keys(const CachedAttention& op, const LaunchContext& context) {
  if (takes_group_kernels(op)) return launch_cached_attention_groups(op, context, 1);
  const LaunchShape shape{.grid = dim3(op.all_heads()), .block = dim3(key_sweep::kThreads)};
  key_sweep::with_head(op, [&]<typename T, int kHead, bool kHasOwners>() {
    launch_dependent(cached_attention_split_keys<T, kHead, kHasOwners>, shape, context, op);
  });
}

}  // namespace floorline::cuda
