#pragma once

#include "kernels/attention/attention.h"

namespace floorline::cuda {

Support supports_attention_tensor_core(const Attention& op, const DeviceInfo& device);
int attention_tensor_core_candidates(const Attention& op, const DeviceInfo& device);
void launch_attention_tensor_core(const Attention& op, const LaunchContext& context);

Support supports_attention_wgmma(const Attention& op, const DeviceInfo& device);
int attention_wgmma_candidates(const Attention& op, const DeviceInfo& device);
void launch_attention_wgmma(const Attention& op, const LaunchContext& context);

Support supports_attention_cudnn(const Attention& op, const DeviceInfo& device);
size_t attention_cudnn_workspace_bytes(const Attention& op, const DeviceInfo& device);
std::shared_ptr<const Prepared> prepare_attention_cudnn(const Attention& op, const DeviceInfo& device, int candidate);
void launch_attention_cudnn(const Attention& op, const LaunchContext& context);

Support supports_attention_tiled(const Attention& op, const DeviceInfo& device);
void launch_attention_tiled(const Attention& op, const LaunchContext& context);

void launch_attention_warp_per_query(const Attention& op, const LaunchContext& context);

}  // namespace floorline::cuda
