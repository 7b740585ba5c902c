#pragma once

#include "kernels/layer_norm/layer_norm.h"
#include "kernels/linear/linear.h"

namespace floorline::cuda {

Support supports_linear_cublaslt(const Linear& op, const DeviceInfo& device);
int linear_cublaslt_candidates(const Linear& op, const DeviceInfo& device);
size_t linear_cublaslt_workspace_bytes(const Linear& op, const DeviceInfo& device);
std::shared_ptr<const Prepared> prepare_linear_cublaslt(const Linear& op, const DeviceInfo& device, int candidate);
void launch_linear_cublaslt(const Linear& op, const LaunchContext& context);

Support supports_linear_matrix_vector(const Linear& op, const DeviceInfo& device);
int linear_matrix_vector_candidates(const Linear& op, const DeviceInfo& device);
void launch_linear_matrix_vector(const Linear& op, const LaunchContext& context);
Support supports_norm_linear_matrix_vector(const LayerNorm& norm, const Linear& op, const DeviceInfo& device);
void launch_norm_linear_matrix_vector(const LayerNorm& norm, const Linear& op, const LaunchContext& context);

inline constexpr int kSkinnyCandidates = 2;
Support supports_linear_skinny(const Linear& op, const DeviceInfo& device);
int linear_skinny_candidates(const Linear& op, const DeviceInfo& device);
size_t linear_skinny_workspace_bytes(const Linear& op, const DeviceInfo& device);
void launch_linear_skinny(const Linear& op, const LaunchContext& context);
Support supports_norm_linear_skinny(const LayerNorm& norm, const Linear& op, const DeviceInfo& device);
void launch_norm_linear_skinny(const LayerNorm& norm, const Linear& op, const LaunchContext& context);

inline constexpr int kTensorCoreTileSizes = 4;
Support supports_linear_tensor_core(const Linear& op, const DeviceInfo& device);
void launch_linear_tensor_core(const Linear& op, const LaunchContext& context);

Support supports_linear_wgmma(const Linear& op, const DeviceInfo& device);
int linear_wgmma_candidates(const Linear& op, const DeviceInfo& device);
void launch_linear_wgmma(const Linear& op, const LaunchContext& context);

// y = silu(gate) * up, where `gemm` gives bands of kRowMultiple columns of gate and of up in turn, and is not stored.
inline constexpr int kSwigluWgmmaCandidates = 2;
void launch_swiglu_wgmma(const Linear& gemm, const Operand& y, const LaunchContext& context);

void launch_linear_tiled(const Linear& op, const LaunchContext& context);

}  // namespace floorline::cuda
