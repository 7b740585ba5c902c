#pragma once

#include "kernels/attention_gradient/attention_gradient.h"

namespace floorline::cuda {

// What the first of a variant's kernels leaves in the workspace, for each query and head. One cp.async moves it.
struct alignas(16) QueryStatistics {
  float largest_score;
  float inverse_total;  // Of the softmax, or 0 if the query sees no key.
  float mean_slope;     // Σ p dp
};

inline constexpr int kLargestTiledGradientHead = 64;

Support supports_attention_gradient_tensor_core(const AttentionGradient& op, const DeviceInfo& device);
void launch_attention_gradient_tensor_core(const AttentionGradient& op, const LaunchContext& context);

void launch_attention_gradient_tiled(const AttentionGradient& op, const LaunchContext& context);

void launch_attention_gradient_warp_per_token(const AttentionGradient& op, const LaunchContext& context);

}  // namespace floorline::cuda
