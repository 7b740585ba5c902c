// Appends k and v to the cache, then y = softmax(scale * q · keysᵀ) · values
// Mapping:  several blocks share a head's keys, so that a few heads can keep every multiprocessor loading. Each leaves
//           a partial result in the workspace, even if it has no key yet, and a second kernel combines them. Neither
//           grid depends on the position, so one CUDA graph serves every step.
// Layout:   as for split_keys.
// Numerics: fp32 throughout, and sums in a fixed order.

#include <algorithm>
#include <bit>

#include "kernels/cached_attention/cuda_variants.h"
#include "kernels/cached_attention/key_sweep.cuh"

namespace floorline::cuda {
namespace {

constexpr int kKeysInFlightForPart = 4;
constexpr int kMostParts = 16;
constexpr int kLeastKeysPerPart = 32;

template <typename T, int kHead, bool kHasOwners>
__global__ void __launch_bounds__(key_sweep::kThreads, 1)
    cached_attention_flash_decoding(CachedAttention op, key_sweep::Partial<kHead>* partials, Overlap overlap) {
  const key_sweep::Column column = key_sweep::sweep<T, kHead, kKeysInFlightForPart, kHasOwners>(
      op, key_sweep::head_of_block(op, overlap), blockIdx.y, gridDim.y, overlap);
  column.store(partials[int64_t{blockIdx.x} * gridDim.y + blockIdx.y], threadIdx.x);
}

template <typename T, int kHead>
__global__ void __launch_bounds__(kHead, 1)
    cached_attention_combine_parts(CachedAttention op, const key_sweep::Partial<kHead>* partials, int parts,
                                   Overlap overlap) {
  const CachedAttention::Head head = op.head(blockIdx.x);
  wait_for_earlier_kernel(overlap);
  const key_sweep::Column column =
      key_sweep::combine<kMostParts>(partials + int64_t{blockIdx.x} * parts, parts, threadIdx.x);
  if (const int c = threadIdx.x; c < op.head_size())
    store_element<T>(op.y, head.sequence, head.column + c, column.normalized());
}

int blocks_of_a_part(const CachedAttention& op) {
  return takes_group_kernels(op) ? cached_attention_group_blocks(op) : op.all_heads();
}

int parts_to_fill(const CachedAttention& op, const DeviceInfo& device, int blocks_per_multiprocessor) {
  const int wanted = blocks_per_multiprocessor * device.multiprocessors / blocks_of_a_part(op);
  return std::clamp(std::min(wanted, op.most_keys() / kLeastKeysPerPart), 2, kMostParts);
}

int most_parts(const CachedAttention& op, const DeviceInfo& device) { return parts_to_fill(op, device, 4); }

// An estimate, which tuning overrides: the second kernel costs about as much as two of the round trips to memory in
// which one block takes 64 KiB. So it pays only for a longer cache than that, and where most multiprocessors are idle.
// With groups there are few heads even in a batch, so a long sweep is split while any multiprocessor is idle.
int guess_parts(const CachedAttention& op, const DeviceInfo& device) {
  constexpr size_t kTwoRoundTrips = 128 << 10;
  const size_t head_bytes = size_of(op.cache.dtype) * 2 * op.most_keys() * op.head_size();
  const bool is_long = takes_group_kernels(op) && head_bytes > 4 * kTwoRoundTrips;
  const bool pays = head_bytes > kTwoRoundTrips && blocks_of_a_part(op) <= device.multiprocessors / (is_long ? 1 : 3);
  return pays ? parts_to_fill(op, device, 2) : 1;
}

}  // namespace

// After the guess, candidate n has 2^n blocks for each head.
int cached_attention_flash_decoding_candidates(const CachedAttention& op, const DeviceInfo& device) {
  return std::bit_width<unsigned>(most_parts(op, device));
}

size_t cached_attention_flash_decoding_workspace_bytes(const CachedAttention& op, const DeviceInfo& device) {
  return sizeof(key_sweep::Partial<key_sweep::kLargestHead>) * op.all_heads() * op.group() * most_parts(op, device);
}

void launch_cached_attention_combine_parts(const CachedAttention& op, const LaunchContext& context, int parts,
                                           int head_bound) {
  CachedAttention of_queries = op;
  of_queries.shape.heads *= op.group();
  with_type(op.y.dtype, [&]<typename T>() {
    with_bound<64, key_sweep::kLargestHead>(head_bound, [&]<int kHead>() {
      launch_dependent(cached_attention_combine_parts<T, kHead>,
                       {.grid = dim3(of_queries.all_heads()), .block = dim3(kHead)}, context, of_queries,
                       reinterpret_cast<key_sweep::Partial<kHead>*>(context.workspace), parts);
    });
  });
}

void launch_cached_attention_flash_decoding(const CachedAttention& op, const LaunchContext& context) {
  const int parts = context.candidate == 0 ? guess_parts(op, context.device) : 1 << context.candidate;
  if (parts == 1) return launch_cached_attention_split_keys(op, context);
  if (takes_group_kernels(op)) return launch_cached_attention_groups(op, context, parts);
  key_sweep::with_head(op, [&]<typename T, int kHead, bool kHasOwners>() {
    auto* const partials = reinterpret_cast<key_sweep::Partial<kHead>*>(context.workspace);
    launch_dependent(cached_attention_flash_decoding<T, kHead, kHasOwners>,
                     {.grid = dim3(op.all_heads(), parts), .block = dim3(key_sweep::kThreads)}, context, op, partials);
    launch_cached_attention_combine_parts(op, context, parts, kHead);
  });
}

}  // namespace floorline::cuda
