#pragma once

#include "kernels/cached_attention/cached_attention.h"

namespace floorline::cuda {

int cached_attention_flash_decoding_candidates(const CachedAttention& op, const DeviceInfo& device);
size_t cached_attention_flash_decoding_workspace_bytes(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_flash_decoding(const CachedAttention& op, const LaunchContext& context);

// flash_decoding and split_keys have two sets of kernels. Those for groups also take a window and the rotation.
constexpr bool takes_group_kernels(const CachedAttention& op) { return op.group() > 1 || op.window > 0 || op.cos_sin; }
int cached_attention_group_blocks(const CachedAttention& op);  // For each part.
void launch_cached_attention_groups(const CachedAttention& op, const LaunchContext& context, int parts);

// The second kernel of flash_decoding. The workspace has a Partial<head_bound> for each part of each query head.
void launch_cached_attention_combine_parts(const CachedAttention& op, const LaunchContext& context, int parts,
                                           int head_bound);

Support supports_cached_attention_split_keys(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_split_keys(const CachedAttention& op, const LaunchContext& context);

size_t cached_attention_stored_scores_workspace_bytes(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_stored_scores(const CachedAttention& op, const LaunchContext& context);

}  // namespace floorline::cuda
