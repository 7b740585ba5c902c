#pragma once

#include "kernels/cached_attention/cached_attention.h"

namespace floorline::cuda {

int cached_attention_flash_decoding_candidates(const CachedAttention& op, const DeviceInfo& device);
size_t cached_attention_flash_decoding_workspace_bytes(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_flash_decoding(const CachedAttention& op, const LaunchContext& context);

Support supports_cached_attention_split_keys(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_split_keys(const CachedAttention& op, const LaunchContext& context);

size_t cached_attention_stored_scores_workspace_bytes(const CachedAttention& op, const DeviceInfo& device);
void launch_cached_attention_stored_scores(const CachedAttention& op, const LaunchContext& context);

}  // namespace floorline::cuda
