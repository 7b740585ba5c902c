// split_keys and flash_decoding for grouped-query attention, a sliding window or the rotation
// Mapping:  a block has a KV head of one sequence, or a part of its keys, and up to 8 of its query heads. Tiles of keys
//           go round the warps of all parts from the window's start, so the shares are even at any position. A warp
//           asks for its first tiles while the kernel ahead still runs. If they are all that it has, one round trip to
//           memory is left after the wait, for the new token.
// Layout:   as for split_keys. No row before the window is read either.
// Numerics: scores, softmax and sums are fp32, in a fixed order. The new key is rounded as the cache has it.

#include <algorithm>

#include "kernels/cached_attention/cuda_variants.h"
#include "kernels/cached_attention/lane_sweep.cuh"
#include "kernels/cached_attention/mma_sweep.cuh"

namespace floorline::cuda {
namespace group_sweep {
namespace {

template <typename T, typename Sweep>
__global__ void __launch_bounds__(kThreads, Sweep::kBlocksAtOnce)
    cached_attention_groups(CachedAttention op, int group, Partial<Sweep::kHead>* of_parts, Overlap overlap) {
  constexpr int kHead = Sweep::kHead;
  const Work work(op, group, overlap);
  const int warp = work.warp, part = blockIdx.y, parts = gridDim.y;
  Sweep sweep(op, work);
  const int step = kWarps * parts * sweep.tile_keys();
  int key = op.window_start(work.head.position) + (warp * parts + part) * sweep.tile_keys();
  sweep.fetch(op, work, key, step);

  using Token = NewToken<T, kHead>;
  FL_SHARED(Token, token);
  take_in(token, op, work, overlap);
  sweep.start(token);
  while (key <= work.head.position) {
    sweep.attend(op, work, token, key, step);
    key += step * Sweep::kTilesInFlight;
    if (key <= work.head.position) sweep.fetch(op, work, key, step);
  }

  Partial<kHead>* const of_warps = dynamic_shared<Partial<kHead>>();  // [member][warp]
  sweep.finish(of_warps + warp, work.members);
  __syncthreads();

  const int c = threadIdx.x % kHead;
#pragma unroll 1
  for (int member = threadIdx.x / kHead; member < work.members; member += kThreads / kHead) {
    const bool is_inside = c < op.head_size();
    const key_sweep::Column column = key_sweep::combine<kWarps>(of_warps + member * kWarps, kWarps, is_inside ? c : 0);
    if (parts > 1) {
      column.store(of_parts[int64_t{work.first_query + member} * parts + part], c);
    } else if (is_inside) {
      store_element<T>(op.y, work.head.sequence, work.query_column + member * op.head_size() + c, column.normalized());
    }
  }
}

template <typename T, typename Sweep>
void launch_with(const CachedAttention& op, const LaunchContext& context, int parts) {
  using OfPart = Partial<Sweep::kHead>;
  const LaunchShape shape{.grid = dim3(op.all_heads(), parts, ceil_div(op.group(), kMostMembers)),
                          .block = dim3(kThreads),
                          .shared_bytes = sizeof(OfPart) * kWarps * std::min(op.group(), kMostMembers)};
  launch_dependent(cached_attention_groups<T, Sweep>, shape, context, op, op.group(),
                   reinterpret_cast<OfPart*>(context.workspace));
  if (parts > 1) launch_cached_attention_combine_parts(op, context, parts, Sweep::kHead);
}

}  // namespace
}  // namespace group_sweep

int cached_attention_group_blocks(const CachedAttention& op) {
  return op.all_heads() * ceil_div(op.group(), group_sweep::kMostMembers);
}

void launch_cached_attention_groups(const CachedAttention& op, const LaunchContext& context, int parts) {
  if (!has_tensor_cores(op.y.dtype, context.device))
    return with_type(op.y.dtype,
                     [&]<typename T>() { group_sweep::launch_with<T, group_sweep::LaneSweep<T>>(op, context, parts); });
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    with_bound<64, key_sweep::kLargestHead>(op.head_size(), [&]<int kHead>() {
      group_sweep::launch_with<T, group_sweep::MmaSweep<T, kHead>>(op, context, parts);
    });
  });
}

}  // namespace floorline::cuda
